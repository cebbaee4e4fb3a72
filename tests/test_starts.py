"""Starting values, and faults that must show before any chain runs."""

import numpy as np
import pytest

import harness
from tests.ports import Port, Ports, bugs, nimble, numpyro, pymc, sampler, stan, write_project

pytestmark = pytest.mark.engine

# No sampler crosses between the modes of `m[2]`, at -50 and 50. `k` holds counts, unless spoilt.
PORTS = [
    bugs(
        "jags",
        """model { for (j in 1:2) { m[j] ~ dnorm(0, 1.0E-4) }; y[1] ~ dnorm(m[2] * m[2] - 2500, 1)
        s ~ dexp(1)
        for (i in 1:N) { k[i] ~ dpois(s) } }""",
    ),
    nimble(
        "for (j in 1:2) m[j] ~ dnorm(0, 1.0E-4); y[1] ~ dnorm(m[2] * m[2] - 2500, 1)",
        "s ~ dexp(1); for (i in 1:N) k[i] ~ dpois(s)",
    ),
    pymc(
        'm = pm.Normal("m", 0, 100, shape=2); pm.Normal("y", m[1] ** 2 - 2500, observed=y[0])',
        's = pm.Exponential("s", 1)',
        'pm.Poisson("k", s, observed=k)',
    ),
    numpyro(
        'm = sample("m", dist.Normal(0, 100).expand([2]))',
        'sample("y", dist.Normal(m[1] ** 2 - 2500), obs=y[0])',
        's = sample("s", dist.Exponential(1))',
        'sample("k", dist.Poisson(s), obs=k)',
    ),
    stan("""
        data { int N; vector[N] y; array[N] int k; }
        parameters { vector[2] m; real<lower=0> s; }
        model { m ~ normal(0, 100); y[1] ~ normal(m[2] ^ 2 - 2500, 1); s ~ exponential(1);
          k ~ poisson(s); }"""),
]
SHORT = {"chains": 4, "warmup": 100, "draws": 20}


def reasons(tmp_path, **given):
    project = write_project(tmp_path, {"m": Ports("m s", *PORTS, **given)})
    fits = harness.run(manifest=project, sampling=SHORT).summary.models["m"].implementations
    assert {fit.verdict for fit in fits.values()} == {"failed"}
    return [fit.reason for fit in fits.values()]


def test_every_chain_starts_where_a_file_says(tmp_path):
    (tmp_path / "inits.txt").write_text('list(m = c(NA, -50), .RNG.name = "base::Super-Duper")')
    project = write_project(tmp_path, {"m": Ports("m s", *PORTS, keys='inits = "inits.txt"')})
    result = harness.run(manifest=project, sampling=SHORT)
    for name in "abcde":
        np.testing.assert_allclose(result.draws(name).posterior["m"][..., 1], -50, atol=1)


def test_a_start_of_the_wrong_shape_is_named(tmp_path):
    for reason in reasons(tmp_path, keys="inits = { m = [1, 2, 3] }"):
        assert "inits gives 'm' the shape (3,)" in reason


def test_a_start_outside_its_bounds_is_named(tmp_path):
    for reason in reasons(tmp_path, keys="inits = { s = -1 }"):
        assert " s " in reason, reason
        assert "backtrace" not in reason.lower()


def test_data_that_no_start_can_explain_is_named(tmp_path):
    for reason in reasons(tmp_path, data={"N": 2, "y": [0.0, 0.0], "x": 0, "k": [1, -1]}):
        assert any(clue in reason for clue in ("k[2]", '"k"', "k ~", "Random variable[2]")), reason


@pytest.mark.parametrize(
    ("draws", "keys", "message"),
    [
        ('{"nu": rng.random(n)}', "", "no such variable"),
        ('{"mu": rng.random((n, 3))}', "", "but () in"),
        ('{"mu": rng.random((n, 3))}', 'dims = { mu = ["a"] }\ncoords = { a = [1, 2] }', "(3,)"),
    ],
)
def test_a_missing_variable_or_wrong_shape_stops_a_fit_at_once(tmp_path, draws, keys, message):
    text = f"""def sample(data, settings, rng):
        n = settings.draws
        assert n < 100, "a whole chain was run"
        return {draws}"""
    peers = [sampler('{"mu": rng.random(n)}')] * (0 if keys else 2)
    project = write_project(tmp_path, {"m": Ports("mu", Port("python", text), *peers, keys=keys)})
    result = harness.run(manifest=project, jobs=1)
    assert message in result.summary.models["m"].implementations["a"].reason
