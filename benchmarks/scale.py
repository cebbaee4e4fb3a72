"""The time and memory of `check` on large reparameterised pairs: `python -m benchmarks.scale`.

Each right pair must agree, and its twin, with one sd that is 1% larger, must differ.
"""

import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.equivalence import Trial, check

PYMC = """import pymc as pm
def make_model(data):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2)
        pm.Normal("y", {}, data["SD"], observed=data["y"])
    return model
"""
STAN = """data {{ int N; vector[N] y; real SD; }}
parameters {{ real mu; real<lower=0> tau; vector[N] z; }}
transformed parameters {{ vector[N] x = mu + tau * {}; }}
model {{ mu ~ normal(0, 5); tau ~ normal(0, 2); z ~ std_normal(); y ~ normal(x, SD); }}
"""
NIMBLE = """code <- nimbleCode({{
  mu ~ dnorm(0, sd = 5)
  tau ~ T(dnorm(0, sd = 2), 0, )
  x[1] ~ dnorm(mu, sd = tau)
  for (i in 2:N) x[i] ~ dnorm({}, sd = tau)
  for (i in 1:N) y[i] ~ dnorm(x[i], sd = SD)
}})
"""
SCALED = 'pm.Deterministic("x", mu + tau * pm.Normal("z", shape=data["N"]){})'
MODELS = {
    "centred against non-centred": (
        [300, 3000],
        {
            "nimble.R": NIMBLE.format("mu"),
            "stan.stan": STAN.format("z"),
            "pymc.py": PYMC.format(SCALED.format("")),
        },
    ),
    "a random walk against its increments": (
        [1000, 2000],
        {
            "nimble.R": NIMBLE.format("x[i - 1]"),
            "stan.stan": STAN.format("cumulative_sum(z)"),
            "pymc.py": PYMC.format(SCALED.format(".cumsum()")),
        },
    ),
}


def measured(sources: dict[str, str], size: int) -> tuple[Trial, float]:
    """With the peak bytes of all its processes together."""
    y = np.random.default_rng(size).normal(1, 2, size - 2)
    pair = {"variables": ["mu", "tau", "x"], "data": {"N": len(y), "y": y.tolist(), "SD": 1.0}}
    sizes, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(0.25):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                sizes.append(sum(each.memory_info().rss for each in children))

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        trial = check(pair, sources, Path(folder))
    finished.set()
    return trial, max(sizes)


def main() -> None:
    print(
        "| Pair | Parameters | NIMBLE against | Right | Twin | Memory |\n|---|--:|---|--:|--:|--:|"
    )
    for title, (sizes, sources) in MODELS.items():
        measured(sources, 10)  # so that Stan is built
        for size in sizes:
            for port in ("stan.stan", "pymc.py"):
                right, memory = measured({n: sources[n] for n in ("nimble.R", port)}, size)
                wider = sources["nimble.R"].replace("sd = SD", "sd = 1.01 * SD")
                twin, _ = measured({"nimble.R": wider, port: sources[port]}, size)
                if (right.status, twin.status) != (0, 1):
                    raise RuntimeError(f"{title}, {size}: {right.reason} {twin.reason}")
                figures = f"{right.seconds:.1f} s | {twin.seconds:.1f} s | {memory / 1e9:.1f} GB"
                print(f"| {title} | {size:,} | {Path(port).stem} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
