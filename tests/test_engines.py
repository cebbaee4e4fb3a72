"""The conformance test that every engine must pass."""

import json
from textwrap import dedent

import numpy as np
import pytest

import harness
from harness.engines import ENGINES
from tests.ports import SUFFIXES, Port, Ports, write_project

pytestmark = pytest.mark.engine

# Each passes the data through beside one standard normal, `x`, a vector of length 1.
SOURCES = {
    "python": """
        import numpy as np

        def sample(data, settings, rng):
            x = rng.normal(data["one"][0], 1, (settings.draws, 1))
            i, j, k = np.indices((2, 3, 5)) + 1
            cube = 100 * i + 10 * j + k + x[:, :, None, None]
            picked = data["grid"][data["row"], 2] + x
            return {"x": x, "cube": cube, "picked": picked, "big": data["large"] % 1000 + x[:, 0]}
    """,
    "pymc": """
        import numpy as np
        import pymc as pm

        def make_model(data):
            i, j, k = np.indices((2, 3, 5)) + 1
            with pm.Model() as model:
                x = pm.Normal("x", data["one"][0], 1, shape=1)
                pm.Deterministic("cube", 100 * i + 10 * j + k + x[0])
                pm.Deterministic("picked", data["grid"][data["row"], 2] + x[0])
                pm.Deterministic("big", data["large"] % 1000 + x[0])
            return model
    """,
    "stan": """
        data { vector[1] one; matrix[2, 3] grid; array[2] int row; int large; }
        parameters { vector[1] x; }
        model { x ~ normal(one, 1); }
        generated quantities {
          array[2] matrix[3, 5] cube;
          for (i in 1:2) for (j in 1:3) for (k in 1:5) cube[i, j, k] = 100 * i + 10 * j + k + x[1];
          vector[2] picked = grid[row, 3] + x[1];
          real big = large % 1000 + x[1];
        }
    """,
    "nimble": """
        any_name <- nimbleCode({
          x[1] ~ dnorm(one[1], 1)
          for (i in 1:2) {
            picked[i] <- grid[row[i], 3] + x[1]
            for (j in 1:3) { for (k in 1:5) { cube[i, j, k] <- 100 * i + 10 * j + k + x[1] } }
          }
          big <- large - 2000000000 + x[1]
        })
    """,
    "jags": """
        model {
          x[1] ~ dnorm(one[1], 1)
          for (i in 1:2) {
            picked[i] <- grid[row[i], 3] + x[1]
            for (j in 1:3) { for (k in 1:5) { cube[i, j, k] <- 100 * i + 10 * j + k + x[1] } }
          }
          big <- large - 2000000000 + x[1]
        }
    """,
    "numpyro": """
        import numpy as np
        import numpyro

        def model(one, grid, row, large):
            i, j, k = np.indices((2, 3, 5)) + 1
            x = numpyro.sample("x", numpyro.distributions.Normal(one, 1))
            numpyro.deterministic("cube", 100 * i + 10 * j + k + x[0])
            numpyro.deterministic("picked", grid[row, 2] + x[0])
            numpyro.deterministic("big", large % 1000 + x[0])
    """,
    "r": """
        sample <- function(data, settings, rng) {
          x <- rnorm(settings$draws, data$one[1])
          cells <- outer(outer(100 * 1:2, 10 * 1:3, "+"), 1:5, "+")
          list(x = matrix(x), cube = outer(x, cells, "+"), big = data$large %% 1000 + x,
               picked = outer(x, data$grid[data$row, 3], "+"))
        }
    """,
}
DATA = {"one": [7.5], "grid": [[1, 2, 3], [4, 5, 6]], "row": [2, 1], "large": 2_000_000_123}
PYMC = pytest.mark.stack


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        *((engine, "") for engine in SOURCES if engine not in ("pymc", "numpyro")),
        ("jags", "glm = true"),
        pytest.param("numpyro", "target_accept = 0.9, max_treedepth = 8", marks=PYMC),
        pytest.param("pymc", "", marks=PYMC),
        pytest.param("pymc", 'sampler = "pymc", target_accept = 0.9', marks=PYMC),
    ],
)
def test_conformance_of_draws(engine, options, project):
    file = f"model.{SUFFIXES[engine]}"
    folder = project(
        f'it = {{ engine = "{engine}", file = "{file}", options = {{ {options} }} }}',
        model="""
            data = "data.json"
            variables = ["x", "cube", "picked", "big"]
            indices = ["row"]
            dims = { picked = ["side"] }
            coords = { side = ["left", "right"] }
            sampling = { chains = 3, warmup = 200, draws = 150, thin = 2 }
        """,
        files={file: SOURCES[engine], "data.json": json.dumps(DATA)},
    )
    result = harness.run()
    record = result.summary.models["m"].implementations["it"]
    assert record.verdict == "inconclusive", record.reason  # alone, and short
    tree = result.draws("it")
    x = tree.posterior["x"].values
    assert x.shape == (3, 150, 1)
    assert abs(x.mean() - 7.5) < 0.5
    assert len({chain.tobytes() for chain in x}) == 3
    cube = tree.posterior["cube"].values - x[..., None, None]
    for i, j, k in np.ndindex(2, 3, 5):
        np.testing.assert_allclose(cube[..., i, j, k], int(f"{i + 1}{j + 1}{k + 1}"))
    np.testing.assert_allclose(tree.posterior["picked"].sel(side="left"), 6 + x[..., 0])
    np.testing.assert_allclose(tree.posterior["picked"].sel(side="right"), 3 + x[..., 0])
    np.testing.assert_allclose(tree.posterior["big"], 123 + x[..., 0])
    if engine in ("pymc", "numpyro", "stan"):
        assert {"diverging", "lp"} <= set(tree.sample_stats)
    assert {path.name for path in folder.iterdir()} == {
        "harness.toml",
        "data.json",
        "sampler.py",
        file,
    }

    again = harness.run(fresh=True, jobs=1).draws("it")
    np.testing.assert_array_equal(again.posterior["x"], x)


# x ~ normal(one, SD) and s ~ gamma(3, 2), with v = s * x, in every engine that has a density.
DENSITIES = {
    "python": """
        import numpy as np

        def sample(data, settings, rng):
            x, s = rng.normal(7.5, SD, (settings.draws, 1)), rng.gamma(3, 1 / 2, settings.draws)
            return {"x": x, "s": s, "v": s * x[:, 0]}

        def log_density(data, p):
            gamma = 2 * np.log(p["s"]) - 2 * p["s"] if p["s"] > 0 else -np.inf
            return gamma - ((p["x"][0] - data["one"][0]) / SD) ** 2 / 2
    """,
    "r": """
        sample <- function(data, settings, rng) {
          x <- rnorm(settings$draws, 7.5, SD)
          s <- rgamma(settings$draws, 3, 2)
          list(x = matrix(x), s = s, v = s * x)
        }
        log_density <- function(data, p) {
          dnorm(p$x[1], data$one[1], SD, log = TRUE) + dgamma(p$s, 3, 2, log = TRUE)
        }
    """,
    "pymc": """
        import pymc as pm

        def make_model(data):
            with pm.Model() as model:
                x = pm.Normal("x", data["one"], SD, shape=1)
                pm.Deterministic("v", pm.Gamma("s", 3, 2) * x[0])
            return model
    """,
    "stan": """
        data { vector[1] one; real sd; }
        parameters { vector[1] x; real<lower=0> s; }
        model { x ~ normal(one, sd); s ~ gamma(3, 2); }
        generated quantities { real v = s * x[1]; }
    """,
    "nimble": """
        code <- nimbleCode({
          x[1] ~ dnorm(one[1], sd = SD)
          s ~ dgamma(3, 2)
          v <- s * x[1]
        })
    """,
    "jags": """
        model {
          x[1] ~ dnorm(one[1], 1 / SD^2)
          s ~ dgamma(3, 2)
          v <- s * x[1]
        }
    """,
    "numpyro": """
        import numpyro
        import numpyro.distributions as dist

        def model(one):
            x = numpyro.sample("x", dist.Normal(one, SD))
            numpyro.deterministic("v", numpyro.sample("s", dist.Gamma(3, 2)) * x[0])
    """,
}


def test_every_engine_of_code_is_held_to_both_tests():
    assert SOURCES.keys() == DENSITIES.keys() == {n for n, e in ENGINES.items() if not e.stored}


@PYMC
def test_conformance_of_densities(tmp_path, cli):
    """Each matches a formula written out by hand, and misses one that is slightly off."""
    models = {
        f"{engine}-{verdict}": Ports(
            "x s" if engine in ("python", "r") else "x s v",  # no log_density speaks for v
            Port(engine, dedent(text).replace("SD", "2")),
            Port("python", dedent(DENSITIES["python"]).replace("SD", sd)),
            data=DATA | {"sd": 2.0},
        )
        for engine, text in DENSITIES.items()
        for verdict, sd in (("agree", "2.0"), ("differ", "2.001"))
    }
    cli("check", "--out", "out", cwd=write_project(tmp_path, models))
    for name, model in harness.Result(tmp_path / "out").summary.models.items():
        assert name.endswith(model.verdict), model.implementations["a"].reason
