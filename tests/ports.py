"""Write many small models into one project, so that they share their engines' start-up."""

import json
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent, indent

DATA = {
    "N": 8,
    "y": [0.3, -1.2, 0.8, 1.9, 0.1, -0.4, 1.1, 0.6],
    "x": [400.0, 900.0, 1500.0, 2333.0, 120.0, 760.0, 1810.0, 50.0],
    "k": [0, 2, 1, 5, 3, 0, 1, 4],
}
SUFFIXES = {"pymc": "py", "python": "py", "nimble": "R", "r": "R", "stan": "stan"}
SUFFIXES |= {"numpyro": "py", "jags": "bug"}


@dataclass(frozen=True)
class Port:
    engine: str
    text: str | bytes
    keys: str = ""
    suffix: str = ""


def pymc(*lines, keys=""):
    """The lines start at line 6."""
    body = indent("\n".join(lines), " " * 8)
    head = "import pymc as pm, numpy as np, pytensor.tensor as pt\n\ndef make_model(data):\n"
    head += "    y, x, k = (data.get(name) for name in 'yxk')\n    with pm.Model() as model:\n"
    return Port("pymc", f"{head}{body}\n    return model\n", keys)


def nimble(*lines, after="", keys=""):
    """The lines start at line 2."""
    return Port("nimble", "\n".join(["code <- nimbleCode({", *lines, "})", after, ""]), keys)


def bugs(engine, text, keys=""):
    return Port(engine, dedent(text).strip() + "\n", keys, "bug")


def numpyro(*lines, arguments="y, x, k", keys=""):
    """The lines start at line 4."""
    head = "import numpyro, numpyro.distributions as dist, jax.numpy as jnp\n"
    head += f"from numpyro import sample, plate\ndef model({arguments}):\n"
    return Port("numpyro", head + indent("\n".join(lines), "    ") + "\n", keys)


def stan(text, keys=""):
    return Port("stan", dedent(text).strip() + "\n", keys)


def sampler(draws, density="", keys=""):
    """`draws` is an expression for `n` draws, and `density` one of `p`."""
    text = "import numpy as np\n\ndef sample(data, settings, rng):\n"
    text += f"    n = settings.draws\n    return {draws}\n"
    return Port(
        "python", text + (density and f"\ndef log_density(data, p):\n    {density}\n"), keys
    )


class Ports:
    """A model whose implementations are named a, b, c and so on."""

    def __init__(self, variables, *ports, data=DATA, keys=""):
        self.variables, self.ports, self.data, self.keys = variables.split(), ports, data, keys

    def write(self, name, root):
        (root / name).mkdir(exist_ok=True)
        data = f"{name}/data.{'csv' if isinstance(self.data, str) else 'json'}"
        (root / data).write_text(self.data if isinstance(self.data, str) else json.dumps(self.data))
        lines = [f"[models.{name}]", f'data = "{data}"', self.keys]
        lines += [f"variables = {json.dumps(self.variables)}", f"[models.{name}.implementations]"]
        for letter, port in zip("abcdef", self.ports, strict=False):
            file = f"{name}/{letter}.{port.suffix or SUFFIXES[port.engine]}"
            (root / file).write_bytes(port.text.encode() if type(port.text) is str else port.text)
            keys = filter(None, [f'engine = "{port.engine}", file = "{file}"', port.keys])
            lines.append(f"{letter} = {{ {', '.join(keys)} }}")
        return "\n".join(lines) + "\n"


def write_project(root, models):
    manifest = "".join(model.write(name, Path(root)) for name, model in models.items())
    Path(root, "harness.toml").write_text(manifest)
    return root
