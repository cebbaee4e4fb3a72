"""BUGS as it is written, in JAGS and NIMBLE alike, against densities written out by hand."""

import pytest

import harness
from tests.ports import Ports, bugs, nimble, pymc, stan, write_project

pytestmark = pytest.mark.engine

DATA = {
    "N": 4,
    "x": [1.0, 2.0, 3.5, 6.0],
    "y": [1.2, 2.9, 3.1, 5.6],
    "t": [0.5, None, 1.5, None],
    "cut": [0.0, 2.0, 1.5, 0.7],
}
SLOPE = 'b = pm.Normal("b", 0, SD)'
# Each has a number `SD` on its PyMC side, which is right at 2.
PROGRAMS = {
    "sizes": (
        """var mu[N];
        data { m <- mean(x[]); for (i in 1:N) { z[i] <- y[i] / sd(x) } }
        model {
          K <- length(y) - 1
          for (i in 1:(K + 1)) { mu[i] <- b * (x[i] - m); z[i] ~ dnorm(mu[i] - mean(mu[]), 1) }
          b ~ dnorm(0, 0.25)
        }""",
        [SLOPE, 'pm.Normal("z", b * (x - x.mean()), 1, observed=y / x.std(ddof=1))'],
    ),
    "winbugs": (
        """model; {
          for (i in 1:N) {
            z[i] <- sqrt(y[i]); z[i] ~ dnorm(b * x[i], 1)
            zeros[i] <- 0; zeros[i] ~ dpois(new[i]); new[i] <- b * b / 32
          }
          b ~ dflat()
        }""",
        [SLOPE, 'pm.Normal("z", b * x, 1, observed=np.sqrt(y))'],
    ),
    "censored": (
        "model { for (i in 1:N) { t[i] ~ dexp(b) I(cut[i], ) }\n b ~ dnorm(0, 0.25) I(0, ) }",
        ['b = pm.HalfNormal("b", SD)', 'pm.Potential("t", 2 * pt.log(b) - 4.7 * b)'],
    ),
    "truncated": (
        "model { for (i in 1:N) { y[i] ~ dnorm(b, 1) T(1, ) }\n b ~ T(dnorm(0, 0.25), , 5) }",
        [
            'b = pm.TruncatedNormal("b", 0, SD, upper=5)',
            'pm.TruncatedNormal("y", b, 1, lower=1, observed=y)',
        ],
    ),
    "missing": (
        "model { for (i in 1:N) { t[i] ~ dnorm(b * x[i], 1) }\n b ~ dnorm(0, 0.25) }",
        [SLOPE, 'pm.Normal("t", b * x[::2], 1, observed=data["t"][::2])'],
    ),
    "classics": (
        """model {
          b ~ dpar(2, 0.5)
          y[1] ~ dgen.gamma(2, b, 1.5); y[2] ~ df(b, 3); y[3] ~ dchisqr(b)
          y[4] ~ dnorm(ifelse(N > 3 && N < 5, b, 0) + max(x[1], x[2], 0), 1)
        }""",
        [
            'b = pm.Pareto("b", SD, 0.5)',
            'pm.Potential("g", 3 * pt.log(b) - (b * y[0]) ** 1.5)',
            "share = b * y[1] / (b * y[1] + 3)",
            'pm.Potential("f", pm.logp(pm.Beta.dist(b / 2, 1.5), share))',
            'pm.Potential("jacobian", pt.log(share * (1 - share)))',
            'pm.ChiSquared("c", b, observed=y[2])',
            'pm.Normal("n", b + 2, 1, observed=y[3])',
        ],
    ),
    "arrays": (
        """model {
          b[] ~ dmnorm(zero[], R[, ])
          for (j in 1:2) { zero[j] <- 0; for (k in 1:2) { R[j, k] <- equals(j, k) / 4 } }
          y[1] ~ dnorm(b %*% R %*% b + inprod(b[], x[1:2]), 1)
        }""",
        [
            'b = pm.Normal("b", 0, SD, shape=2)',
            'pm.Normal("y", b @ b / 4 + b @ x[:2], 1, observed=y[0])',
        ],
    ),
}


def verdicts(root):
    models = harness.Result(root / "out").summary.models
    return {name: model.verdict for name, model in models.items()}, models


def test_each_dialect_means_the_same_in_both_engines(tmp_path, cli):
    models = {
        f"{name}-{verdict}": Ports(
            "b",
            pymc(*(line.replace("SD", sd) for line in lines)),
            *(bugs(engine, text) for engine in engines),
            data=DATA,
        )
        for name, (text, lines) in PROGRAMS.items()
        for verdict, sd, engines in [
            ("agree", "2", ["jags", "nimble"]),
            ("differ", "2.01", ["jags"]),
        ]
    }
    done = cli("check", "--out", "out", cwd=write_project(tmp_path, models))
    found, records = verdicts(tmp_path)
    assert found == {name: name.partition("-")[2] for name in models}, done.stdout
    places = [place.where for place in records["sizes-differ"].densities[0].places]
    assert places == ["sizes-differ/a.py:6", "sizes-differ/b.bug:6"]
    assert "lines 2, 4, 5 of sizes-agree/c.bug" in done.said
    assert "mean(mu[1:4])" in (tmp_path / "out/index.html").read_text()


def test_translated_programs_sample_their_posterior(tmp_path):
    """One program has it all, because NIMBLE takes a while to compile each."""
    text = """model {
      for (i in 1:N) { t[i] ~ dexp(rate) I(cut[i], ) }
      rate ~ dgamma(1, 1)
      true ~ dpar(9, 4) T(, 8); g ~ dgen.gamma(2, 1, 1.5); f ~ df(8, 30)
      for (j in 1:3) { u[j] ~ dnorm(0, 1) }
      s[1:3] <- sort(u[]); low <- ifelse(s[1] < 0, s[1], 0)
    }"""
    ports = Ports("rate true g f low", bugs("jags", text), bugs("nimble", text), data=DATA)
    result = harness.assert_agree(harness.run(manifest=write_project(tmp_path, {"m": ports})))
    for estimate in result.summary.models["m"].parameters["rate"].values():
        assert abs(estimate.mean - 3 / 5.7) < 4 * estimate.mcse


def test_valid_nimble_models_of_rarer_kinds(tmp_path):
    data = {"levels": [-1.5, 0.5, 2.5], "z": [0.4, None], "y": 0.7}
    data |= {"adj": [2, 1, 3, 2], "num": [1, 2, 1], "w": [1, 1, 1, 1], "obs": [0.5, -1.0, 2.0]}
    one = nimble(
        "k ~ dcat(p[1:3]); level <- levels[k]; y ~ dnorm(level, sd = spread)",
        "z[1:2] ~ dmnorm(m[1:2], cov = C[1:2, 1:2]); m[1] <- a; m[2] <- a; a ~ dnorm(0, 1)",
        "s[1:3] ~ dcar_normal(adj[1:4], w[1:4], num[1:3], tau, zero_mean = 1); tau ~ dgamma(3, 2)",
        "for (i in 1:3) obs[i] ~ dnorm(s[i], 1)",
        after="p <- c(0.2, 0.3, 0.5); a <- 9; constants <- list(spread = 2, C = diag(2) + 0.5)",
    )
    other = stan("""
        data { vector[3] levels, obs; real y; }
        parameters { real a; sum_to_zero_vector[3] s; real<lower=0> tau; }
        model {
          a ~ normal(0, 1); 0.4 ~ normal(a, sqrt(1.5));
          tau ~ gamma(3, 2); obs ~ normal(s, 1);
          target += log(tau) - tau / 2 * dot_self(s[2:3] - s[1:2]);
        }
        generated quantities {
          real level = levels[categorical_logit_rng(log([0.2, 0.3, 0.5]') - (y - levels)^2 / 8)];
        }""")
    ports = {"m": Ports("a level tau", one, other, data=data)}
    result = harness.run(manifest=write_project(tmp_path, ports))
    assert result.ok, result


def test_rarer_spellings_mean_the_same_in_both_engines(tmp_path, cli):
    text = """model {
      for (j in 1:3) { u[j] ~ dnorm(0, 1); for (k in 1:3) { R[j, k] <- equals(j, k) + 0.3 } }
      v[1:3] ~ dmt(u[], R[, ], 5); w[1:3] ~ dmnorm.vcov(u[], R[, ])
      g ~ dggamma(2, 1, 1.5); count ~ dpois(3) I(2, 6); life ~ dweib(2, g) C(1, )
      place <- rank(u[], 2); y[1] ~ dnorm(place + g + count, 1)
    }"""
    others = {"agree": text, "differ": text.replace("I(2, 6)", "I(3, 6)")}
    models = {
        verdict: Ports("u v w g count life place", bugs("jags", text), bugs("nimble", other))
        for verdict, other in others.items()
    }
    done = cli("check", "--out", "out", cwd=write_project(tmp_path, models))
    assert verdicts(tmp_path)[0] == {name: name for name in models}, done.stdout


def test_a_partly_observed_vector_has_a_density(tmp_path, cli):
    one = nimble(
        "z[1:2] ~ dmnorm(m[1:2], cov = C[1:2, 1:2]); m[1] <- a; m[2] <- a; a ~ dnorm(0, 1)",
        after="C <- diag(2) + 0.5",
    )
    models = {
        verdict: Ports(
            "a",
            one,
            pymc(f'pm.Normal("z", pm.Normal("a"), {variance} ** 0.5, observed=0.4)'),
            data={"z": [0.4, None]},
        )
        for verdict, variance in {"agree": 1.5, "differ": 1.4}.items()
    }
    done = cli("check", "--out", "out", cwd=write_project(tmp_path, models))
    assert verdicts(tmp_path)[0] == {name: name for name in models}, done.stdout


def test_a_blank_is_refused_where_a_port_would_read_it_as_zero(tmp_path, cli):
    program = bugs("jags", PROGRAMS["missing"][0])
    port = stan("data { vector[4] t; } parameters { real b; } model { t ~ normal(b, 1); }")
    done = cli("check", cwd=write_project(tmp_path, {"m": Ports("b", program, port, data=DATA)}))
    assert (done.returncode, "element 2 of 't'" in done.said) == (2, True)
