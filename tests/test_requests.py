"""What was asked for is done, and each engine gets the model and data that the user wrote."""

from pathlib import Path

import numpy as np
import pytest

import harness
from tests.ports import Port, Ports, nimble, pymc, sampler, write_project

pytestmark = pytest.mark.engine


def normal(centre, sd=1, keys=""):
    return sampler(f'{{"mu": rng.normal({centre}, {sd}, n)}}', keys=keys)


def known(centre, precision, *lines, **more):
    """A NIMBLE model beside its posterior, which is normal."""
    density = f'return -{precision} * (p["mu"] - {centre}) ** 2 / 2'
    posterior = sampler(f'{{"mu": rng.normal({centre}, {precision} ** -0.5, n)}}', density)
    return Ports("mu", nimble("mu ~ dnorm(0, 1)", *lines), posterior, **more)


PAIR = Ports("mu", normal(0), normal(0.0))
ACCENTED = "m <- 5\nsample <- function(d, s) list(mu = rnorm(s$draws, m))\n# révisé\nm <- 0\n"


def test_values_reach_a_sampler_as_they_were_written(tmp_path):
    kinds = '5 * ([data[name].dtype.kind for name in "xk"] != ["f", "i"])'
    models = {
        "floats": Ports("mu", normal(0), normal(kinds), data="x,k\n1.0,1\n2e0,2\n"),
        "flags": Ports("mu", normal(2), normal('data["t"].sum()'), data="t\nTRUE\nFALSE\nTRUE\n"),
        "accent": Ports("mu", normal(0), Port("r", ACCENTED.encode("cp1252"))),
        "derived": Ports(
            "mu",
            normal(0),
            sampler('{"b": rng.normal([0, 5], 1, (n, 2))}', keys='derive = { mu = "b[1]" }'),
        ),
    }
    result = harness.run(manifest=write_project(tmp_path, models))
    assert result.ok, result


def test_nimble_gets_its_data_and_no_more(tmp_path, cli):
    latent = "for (i in 1:N) { u[i] ~ dnorm(mu, 1); y[i] ~ dnorm(u[i], 1) }"
    models = {
        "latent": known(0.6, 2.5, latent, data="y,U\n0.5,5\n1,6\n1.5,7\n"),
        "capital": known(0.75, 4, "for (i in 1:N) y[i] ~ dnorm(mu, 1)", data="Y\n0.5\n1\n1.5\n"),
        "partly_computed": known(
            2,
            3,
            "y[1] <- 0",
            "for (i in 2:3) y[i] ~ dnorm(mu, 1)",
            data={"y": [None, 2.5, 3.5]},
            keys='missing = ["y"]',
        ),
    }
    done = cli("check", cwd=write_project(tmp_path, models))
    assert done.returncode == 0, done.said


def test_stan_in_its_old_syntax_runs_and_keeps_its_lines(tmp_path, cli):
    old = """\ufeff# Written for Stan 2.9
        functions { real first(real[] x) { return x[1]; } }
        data { int<lower=0> N; real y[N]; /* the
          responses */ int<lower=0, upper=9> k[N]; }
        parameters { real mu; }
        model {
          vector[1] m[k[2]];
          if (first(y)<-1) reject("# not a comment"); else m[1][1] <- mu;
          y ~ normal(m[1][1], 1);
          increment_log_prob(-mu ^ 2 / 2);
        }"""
    density = 'return -({} * p["mu"] ** 2 + np.sum((data["y"] - p["mu"]) ** 2)) / 2'
    draws = '{"mu": rng.normal(0.36, 1 / 3, n)}'
    models = {
        name: Ports("mu", Port("stan", old), sampler(draws, density.format(precision)))
        for name, precision in {"right": 1, "wrong": 2}.items()
    }
    done = cli("check", cwd=write_project(tmp_path, models))
    assert "(2 agree; 2 differ)" in done.said
    assert "wrong/a.stan:10 `increment_log_prob" in done.said


@pytest.mark.stack
def test_a_pymc_model_whose_parameters_are_all_discrete(tmp_path):
    direct = sampler('{"j": rng.choice(3, n, p=[0.2, 0.3, 0.5])}')
    ports = Ports("j", pymc('pm.Categorical("j", [0.2, 0.3, 0.5])'), direct)
    harness.assert_agree(harness.run(manifest=write_project(tmp_path, {"m": ports})))


def test_a_handwritten_samplers_divergences_are_counted(tmp_path):
    draws = '{"mu": rng.normal(0, 1, n), "divergent__": np.arange(n) < 3}'
    root = write_project(tmp_path, {"m": Ports("mu", normal(0), sampler(draws))})
    found = harness.run(manifest=root).summary.models["m"].implementations
    assert [each.divergences for each in found.values()] == [None, 12]


def test_a_model_that_the_choice_of_engines_empties_is_no_pass(tmp_path, cli):
    other = Ports("mu", pymc('pm.Normal("mu")'), pymc('pm.Normal("mu", 0)'))
    write_project(tmp_path, {"first": PAIR, "second": other})
    assert cli("run", "--model", "first", "--engine", "python", cwd=tmp_path).returncode == 0
    done = cli("run", "--engine", "python", cwd=tmp_path)
    assert (done.returncode, "second" in done.stdout) == (3, True)


def test_a_subfolder_belongs_to_its_project(tmp_path, cli):
    write_project(tmp_path, {"mine": PAIR})
    said = cli("list", cwd=tmp_path / "mine").said
    assert ("mine" in said, "rat-tumor" in said) == (True, False)


def test_assert_agree_refuses_options_that_come_too_late():
    a, b = np.random.default_rng(0).normal(size=(2, 4, 1000))
    result = harness.assert_agree(harness.compare(a={"mu": a}, b={"mu": b}))
    with pytest.raises(harness.InputError, match="tolerance"):
        harness.assert_agree(result, tolerance=0.001)


def test_a_baseline_passes_nothing_that_has_gone_or_changed(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def tied(correlation, column="y"):
        draws = '{{"x": rng.multivariate_normal([0, 0], [[1, {0}], [{0}, 1]], n)}}'
        ports = (sampler(draws.format(correlation) + end) for end in ("", " "))
        return Ports("x", *ports, data={column: [1, 2]})

    def status(**models):
        write_project(tmp_path, models)
        return cli("run", "--baseline", "b.json", "--seed", 2).returncode

    write_project(tmp_path, {"m": tied(0.8), "other": PAIR})
    assert cli("baseline", "--out", "b.json").returncode == 0
    assert status(m=tied(0.8), other=PAIR) == 0
    assert cli("baseline", "reports/latest", "--model", "m", "--out", "m.json").returncode == 0
    assert '"other"' not in Path("m.json").read_text()
    assert status(m=tied(0.8)) == 3
    assert status(m=tied(0.8, "renamed"), other=PAIR) == 3
    assert status(m=tied(0), other=PAIR) == 1
