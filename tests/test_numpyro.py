import pytest

import harness
from tests.ports import Ports, numpyro, pymc, sampler, write_project

pytestmark = [pytest.mark.engine, pytest.mark.stack]

MIXTURE = [
    'w = sample("w", dist.Beta(2, 2))',
    'with plate("rows", len(y)):',
    '    z = sample("z", dist.Bernoulli(w))',
    '    sample("y", dist.Normal(2.0 * z, 1), obs=y)',
]


def test_densities_of_constrained_scaled_and_discrete_sites(tmp_path, cli):
    pairs = {
        "shaped": (
            "p s u",
            [
                'p = sample("p", dist.Dirichlet(jnp.ones(3) * SD))',
                'u = sample("u", dist.Uniform(0, s := sample("s", dist.HalfNormal(1))))',
                "with numpyro.handlers.scale(scale=0.5):",
                '    sample("y", dist.Normal(u + p[0], 1), obs=y)',
                'numpyro.factor("extra", -s)',
            ],
            [
                'p = pm.Dirichlet("p", [2, 2, 2])',
                'u = pm.Uniform("u", 0, s := pm.HalfNormal("s", 1))',
                'pm.Potential("y", pm.logp(pm.Normal.dist(u + p[0]), y).sum() / 2 - s)',
            ],
        ),
        "summed": (
            "w",
            [line.replace("2.0", "SD") for line in MIXTURE],
            ['w = pm.Beta("w", 2, 2)', 'pm.NormalMixture("y", [1 - w, w], [0, 2], 1, observed=y)'],
        ),
    }
    models = {
        f"{name}-{verdict}": Ports(
            variables, numpyro(*(line.replace("SD", sd) for line in ours)), pymc(*theirs)
        )
        for name, (variables, ours, theirs) in pairs.items()
        for verdict, sd in [("agree", "2.0"), ("differ", "2.01")]
    }
    done = cli("check", "--out", "out", cwd=write_project(tmp_path, models))
    found = harness.Result(tmp_path / "out").summary.models
    assert all(name.endswith(model.verdict) for name, model in found.items()), done.stdout
    assert "shaped-differ/a.py:4" in done.said


def test_enumerated_sites_are_drawn_given_the_rest(tmp_path):
    """With y = 1, both components are equally likely, so z follows its prior."""
    exact = sampler('{"w": (w := rng.beta(2, 2, n)), "z": rng.random((n, 2)) < w[:, None]}')
    ports = Ports("w z", numpyro(*MIXTURE, arguments="y=None"), exact, data={"y": [1.0, 1.0]})
    harness.assert_agree(harness.run(manifest=write_project(tmp_path, {"m": ports})))


def test_an_argument_that_the_data_lacks_is_named(tmp_path, cli):
    ports = Ports("w", numpyro(*MIXTURE, arguments="y, xx"))
    done = cli("check", cwd=write_project(tmp_path, {"m": ports}))
    assert "takes 'xx', which is not in the data. Did you mean 'x'?" in done.said


def test_without_the_extra_the_engine_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.tasks.local.find_spec", lambda name: None)
    result = harness.run(manifest=write_project(tmp_path, {"m": Ports("w", numpyro(*MIXTURE))}))
    assert "pip install numpyro funsor" in result.summary.models["m"].implementations["a"].reason
