"""`check` on ports that are written differently: the same, faintly wrong, or out of its reach."""

import pytest

import harness
from tests.ports import DATA, Ports, nimble, pymc, sampler, stan, write_project

pytestmark = [pytest.mark.engine, pytest.mark.stack]


def mean(prior, *more):
    return pymc(f"mu = {prior}", 'pm.Normal("y", mu, 1, observed=y)', *more)


STANDARD = mean('pm.Normal("mu")')
DRAWS = '{"mu": rng.normal(0.36, 1 / 3, n)}'
HANDWRITTEN = 'return -(p["mu"] ** 2 + np.sum((data["y"] - p["mu"]) ** 2)) / 2'

NON_CENTRED = stan("""
    data { int N; vector[N] y; }
    parameters { real mu; real<lower=0> tau; vector[N] z; }
    transformed parameters { vector[N] theta = mu + tau * z; }
    model { mu ~ normal(0, 5); tau ~ normal(0, 5); z ~ std_normal(); y ~ normal(theta, 1); }
    generated quantities { real y_new = normal_rng(mu, tau); }
""")
PRECISION = nimble("for (i in 1:N) y[i] ~ dnorm(0, t)", "t ~ dgamma(3, 2)", "sigma <- t^-0.5")
INDICATORS = nimble(
    "for (i in 1:N) { z[i] ~ dbern(w); y[i] ~ dnorm(z[i] * shift, 1) }",
    "w ~ dbeta(2, 3)",
    "shift ~ dnorm(2, 1)",
)
GAMMAS = 'a, b = pm.Gamma("a", 4, 1), pm.Gamma("b", 4, 1)'
EFFECTS = pymc(GAMMAS, 'pm.Poisson("k", pm.Gamma("rate", a, b, shape=8), observed=k)')
LEVELS = nimble(
    "s[1] ~ dnorm(0, 1)",
    "for (i in 2:N) s[i] ~ dnorm(s[i - 1], 4)",
    "for (i in 1:N) y[i] ~ dnorm(s[i], 1)",
)
SIMPLEX = pymc('pm.Multinomial("k", 3, pm.Dirichlet("p", [2.0, 3, 4]), observed=k[:3])')
WISHART = nimble(
    "P[1:2, 1:2] ~ dwish(R = R[1:2, 1:2], df = 5)", "S[1:2, 1:2] <- inverse(P[1:2, 1:2])"
)
JACOBIAN = stan("""
    parameters { real u; }
    transformed parameters { real s = exp(u); jacobian += u; }
    model { s ~ gamma(3, 2); }
""")
THOUSANDS = 'pm.Binomial("k", 9, pm.Deterministic("p", pm.math.invlogit(a + b * x)), observed=k)'
UNLISTED_PRECISION = nimble(
    "for (i in 1:N) { e[i] ~ dnorm(mu, t); y[i] ~ dnorm(e[i], 1) }",
    "t ~ dgamma(3, 2)",
    "mu ~ dnorm(0, 1)",
)

# Each makes a pair from a number. The pair is one model at the first number, and not at the second.
FAMILIES = {
    "non_centred": (5, 5.05, lambda n: Ports("mu tau theta", NON_CENTRED, pymc(
        f'theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", {n}), shape=8)',
        'pm.Normal("y", theta, 1, observed=y)'))),
    "variance": (3, 3.001, lambda n: Ports("sigma", PRECISION, pymc(
        f'sigma = pm.Deterministic("sigma", pm.InverseGamma("v", {n}, 2) ** 0.5)',
        'pm.Normal("y", 0, sigma, observed=y)'))),
    "indicators": (1, 1.01, lambda n: Ports("w shift", INDICATORS, pymc(
        'w, shift = pm.Beta("w", 2, 3), pm.Normal("shift", 2, 1)',
        f'pm.NormalMixture("y", pt.stack([w, 1 - w]), pt.stack([shift, 0]), {n}, observed=y)'))),
    "effects": (1, 1.02, lambda n: Ports("a b", EFFECTS, pymc(
        GAMMAS, f'pm.NegativeBinomial("k", mu=a / b, alpha={n} * a, observed=k)'))),
    "only_discrete_listed": (3, 3.1, lambda n: Ports(
        "j",
        pymc('pm.Poisson("j", pm.Gamma("r", 3, 2))'),
        pymc(f'pm.NegativeBinomial("j", mu=1.5, alpha={n})'))),
    "increments": (0.5, 0.51, lambda n: Ports("s", LEVELS, pymc(
        f'steps = pm.Normal("steps", 0, [1] + [{n}] * 7)',
        'pm.Normal("y", pm.Deterministic("s", steps.cumsum()), 1, observed=y)'))),
    "autoregression": (0.5, 0.501, lambda n: Ports(
        "phi s",
        nimble("phi ~ dunif(0.9, 1)", "s[1] ~ dnorm(0, 4)",
               "for (i in 2:300) s[i] ~ dnorm(phi * s[i - 1], 4)"),
        stan("""
            data { real sd; }
            parameters { real<lower=0.9, upper=1> phi; vector[300] z; }
            transformed parameters { vector[300] s = z; for (i in 2:300) s[i] += phi * s[i - 1]; }
            model { z ~ normal(0, sd); }"""),
        data={"sd": n})),
    "sticks": (7, 6.9, lambda n: Ports("p", SIMPLEX, pymc(
        f'u, v = pm.Beta("u", 2, {n}), pm.Beta("v", 3, 4)',
        'p = pm.Deterministic("p", pt.stack([u, (1 - u) * v, (1 - u) * (1 - v)]))',
        'pm.Multinomial("k", 3, p, observed=k[:3])'))),
    "bartlett": (4, 4.1, lambda n: Ports("S", WISHART, pymc(
        f'c, z = pm.ChiSquared("c", np.array([5, {n}])) ** 0.5, pm.Normal("z")',
        "L = pt.stack([pt.stack([c[0], 0]), pt.stack([z, c[1]])])",
        'pm.Deterministic("S", pt.linalg.inv(L @ L.T))'), data={"R": [[1.0, 0], [0, 1]]})),
    "jacobian_statement": (3, 3.01, lambda n: Ports("s", JACOBIAN, pymc(f'pm.Gamma("s", {n}, 2)'))),
    "thousands": (1000, 1001, lambda n: Ports(
        "a b p",
        pymc('a, b = pm.Normal("a", 0, 3), pm.Normal("b", 0, 0.003)', THOUSANDS),
        pymc(f'a, b = pm.Normal("a", 0, 3), pm.Deterministic("b", pm.Normal("z", 0, 3) / {n})',
             THOUSANDS))),
    "two_meanings": (2, 2.1, lambda n: Ports(
        "mu",
        mean('pm.Deterministic("mu", 1 + 2 * pm.Normal("z"))'),
        mean(f'pm.Deterministic("mu", 1 + pm.Normal("z", 0, {n}))'))),
    "vector_of_one": (1, 1.01, lambda n: Ports(
        "mu", STANDARD, mean(f'pm.Normal("mu", 0, {n}, shape=1)'))),
    "prediction": (1, 1.01, lambda n: Ports(
        "mu", STANDARD, mean(f'pm.Normal("mu", 0, {n})', 'pm.Poisson("new", pt.exp(mu))'))),
    "initval": (1, 1.01, lambda n: Ports(
        "mu", STANDARD, mean(f'pm.Normal("mu", 0, {n}, initval=0.5)'))),
    "handwritten": (1, 1.01, lambda n: Ports(
        "mu", sampler(DRAWS, HANDWRITTEN), mean(f'pm.Normal("mu", 0, {n})'))),
    "formula": (-0.5, -1, lambda n: Ports("sigma", PRECISION, pymc(
        't = pm.Gamma("t", 3, 2)', f'pm.Deterministic("sigma", t ** {n})',
        'pm.Normal("y", 0, tau=t, observed=y)'))),
    "unlisted_variance": (1, 1.01, lambda n: Ports("mu", UNLISTED_PRECISION, pymc(
        f'mu, v = pm.Normal("mu", 0, {n}), pm.InverseGamma("v", 3, 2)',
        'pm.Normal("y", pm.Normal("e", mu, v ** 0.5, shape=8), 1, observed=y)'))),
    "unreported_effects": (1, 1.01, lambda n: Ports(
        "s t",
        nimble("for (j in 1:4) { a[j] ~ dnorm(1, sd = s); b[j] ~ dnorm(0, sd = t) }",
               "for (i in 1:4) for (j in 1:2) y[2 * i + j - 2] ~ dnorm(a[i] + j * b[i], 1)",
               "s ~ dexp(1)", "t ~ dexp(2)"),
        pymc(f's, t = pm.Exponential("s", {n}), pm.Exponential("t", 2)',
             'b, a = t * pm.Normal("zb", shape=4), 1 + s * pm.Normal("za", shape=4)',
             'pm.Normal("y", (a[:, None] + b[:, None] * [1, 2]).ravel(), 1, observed=y)'))),
    "steep": (0.25, 0.26, lambda n: Ports(
        "p",
        nimble("p ~ dbeta(0.25, 0.25)", "N ~ dbin(p, 8)"),
        pymc(f'pm.Binomial("N", 8, pm.Beta("p", 0.25, {n}), observed=8)'))),
    "partly_computed": (1, 1.01, lambda n: Ports(
        "c",
        nimble("for (i in 2:150) c[i] ~ dnorm(0, 1)", "c[1] <- 2 * c[2]", "N ~ dnorm(c[1], 1)"),
        pymc('z = pm.Normal("z", shape=149)', f'pm.Normal("N", 2 * z[0], {n}, observed=8)',
             'pm.Deterministic("c", pt.concatenate([2 * z[:1], z]))'))),
    "ordered_and_large": (1, 1.01, lambda n: Ports(
        "m",
        nimble("m[1] ~ dnorm(500, 1)", "m[2] <- m[1] + gap", "gap ~ dexp(1)"),
        pymc('m = pm.Flat("m", shape=2, transform=pm.distributions.transforms.ordered,'
             ' initval=[0, 1])',
             f'pm.Potential("p", -(m[0] - 500) ** 2 / 2 - {n} * (m[1] - m[0]))'))),
    "missing": (8, 7, lambda n: Ports(
        "mu",
        nimble("for (i in 1:8) y[i] ~ dnorm(mu, 1)", "mu ~ dnorm(0, 1)"),
        pymc(f'pm.Normal("y", pm.Normal("mu"), 1, observed=np.delete(y[:{n}], 1))'),
        data={"y": [0.3, None, *DATA["y"][2:]]}, keys='missing = ["y"]')),
}  # fmt: skip

CAR = "s[1:3] ~ dcar_normal(adj[1:4], w[1:4], num[1:3], 1, zero_mean = {})"
SUM = 'pm.Normal("y", pm.{}("s", sigma=1, shape=8), 1, observed=y)'
BY_KIND = {
    "half": ("support", Ports("mu", STANDARD, mean('pm.HalfNormal("mu")'))),
    "far_bound": ("support", Ports("mu", STANDARD, mean('pm.TruncatedNormal("mu", upper=40)'))),
    "cliff": ("support", Ports("mu", STANDARD, mean(
        'pm.Normal("mu")', 'pm.Potential("cut", pt.switch(mu < 2, 0, -np.inf))'))),
    "bound_on_another_scale": ("support", Ports("sigma", PRECISION, pymc(
        'v = pm.Truncated("v", pm.InverseGamma.dist(3, 2), lower=0, upper=100)',
        'pm.Normal("y", 0, pm.Deterministic("sigma", v ** 0.5), observed=y)'))),
    "zero_sum": ("constraint", Ports(
        "s", pymc(SUM.format("Normal")), pymc(SUM.format("ZeroSumNormal")))),
    "zero_mean": ("constraint", Ports(
        "s", *(nimble(CAR.format(flag), "for (i in 1:3) y[i] ~ dnorm(s[i], 1)") for flag in (0, 1)),
        data={"adj": [2, 1, 3, 2], "w": [1, 1, 1, 1], "num": [1, 2, 1], "y": [2.5, 3.0, 4.5]})),
    "precision_for_sd": ("prior", Ports(
        "mu sigma",
        nimble("for (i in 1:N) y[i] ~ dnorm(mu, sd = sigma)", "sigma ~ dexp(1)",
               "mu ~ dnorm(0, 10)"),
        pymc('mu = pm.Normal("mu", 0, 10)', 'sigma = pm.Exponential("sigma", 1)',
             'pm.Normal("y", mu, sigma, observed=y)'))),
    "no_jacobian": ("jacobian", Ports("sigma", PRECISION, pymc(
        'sigma = pm.HalfFlat("sigma")', 'pm.Normal("y", 0, sigma, observed=y)',
        'pm.Potential("prior", pm.logp(pm.Gamma.dist(3, 2), sigma ** -2))'))),
    "same_scale": ("terms", Ports("sigma e", *(pymc(
        't = pm.Gamma("t", 3, 2)', 'pm.Deterministic("sigma", t ** -0.5)', 'e = pm.Flat("e")',
        f'pm.Potential("p", {power} * pt.log(t) - t * e ** 2)') for power in (0.5, 1)))),
    "one_row": ("likelihood", Ports("mu", STANDARD, pymc(
        "edited = y + 0.1 * (np.arange(8) == 4)",
        'pm.Normal("y", pm.Normal("mu"), 1, observed=edited)'))),
}  # fmt: skip

MIXTURES = [
    pymc(f'pm.NormalMixture("y", [0.5, 0.5], pm.Normal("m", shape=2{more}), 1, observed=y)')
    for more in ("", ", transform=pm.distributions.transforms.ordered, initval=[0, 1]")
]
RESEEDED = stan("""
    transformed data { real centre = normal_rng(0, 1); }
    parameters { real mu; }
    model { mu ~ normal(centre, 1); }
""")
UNDECIDED = {
    "nan": ("NaN", Ports("mu", STANDARD, sampler(DRAWS, "return np.nan"))),
    "raises": ("ZeroDivisionError", Ports("mu", STANDARD, sampler(DRAWS, "return 1 / 0"))),
    "no_density": ("no log density", Ports("mu", STANDARD, sampler(DRAWS))),
    "folded": ("several values of z", Ports(
        "s",
        pymc('pm.TruncatedNormal("s", 0.5, 1, lower=0)'),
        pymc('pm.Deterministic("s", abs(pm.Normal("z", 0.5, 1)))'))),
    "random_data": ("random numbers", Ports("mu", RESEEDED, pymc('pm.Normal("mu")'))),
    "entangled": ("depend on each other", Ports(
        "mu",
        pymc('z = pm.Normal("z", shape=3)',
             'pm.Normal("y", pm.Normal("mu") + z.sum(), 1, observed=y[0])'),
        pymc('pm.Normal("y", pm.Normal("mu"), 2, observed=y[0])'))),
}  # fmt: skip


@pytest.fixture(scope="module")
def checked(tmp_path_factory, cli):
    models = {name: ports for name, (_, ports) in (BY_KIND | UNDECIDED).items()}
    for name, (right, wrong, make) in FAMILIES.items():
        models |= {name: make(right), f"{name}_twin": make(wrong)}
    models["ordered"] = Ports("m", *MIXTURES)
    models["exchangeable"] = Ports("m", *MIXTURES, keys='exchangeable = [["m"]]')
    root = write_project(tmp_path_factory.mktemp("ports"), models)
    assert cli("check", "--out", "out", cwd=root).returncode == 1
    return harness.Result(root / "out")


def story(model):
    return " ".join(each.reason for each in model.implementations.values())


def lines(places):
    return [(each.file.split("/")[1], each.line) for each in places]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_right_port_is_proved_and_its_twin_is_caught(name, checked):
    for model, verdict in (name, "agree"), (f"{name}_twin", "differ"):
        found = checked.summary.models[model]
        assert found.verdict == verdict, story(found)
        assert all(each.evidence == ["density"] for each in found.implementations.values())


@pytest.mark.parametrize("name", BY_KIND)
def test_the_kind_of_difference_is_told(name, checked):
    model = checked.summary.models[name]
    assert (model.verdict, model.densities[0].kind) == ("differ", BY_KIND[name][0]), story(model)


@pytest.mark.parametrize("name", UNDECIDED)
def test_what_cannot_be_compared_is_neither_passed_nor_blamed(name, checked):
    model = checked.summary.models[name]
    assert {each.verdict for each in model.implementations.values()} == {"inconclusive"}
    assert UNDECIDED[name][0] in story(model)


def test_the_variable_and_the_lines_at_fault_are_named(checked):
    model = checked.summary.models["precision_for_sd"]
    assert lines(model.densities[0].places) == [("a.R", 4), ("b.py", 6)]
    assert model.implementations["a"].variables["mu"] == "differ"
    assert model.implementations["a"].variables["sigma"] != "differ"
    assert "precision_for_sd/a.R:4 `mu ~ dnorm(0, 10)`" in story(model)
    assert "mu ~ dnorm(0, 10)" in (checked.folder / "index.html").read_text()
    assert checked.summary.models["non_centred_twin"].densities[0].variables == ["tau"]


def test_ordering_is_no_difference_if_the_components_are_exchangeable(checked):
    models = checked.summary.models
    assert (models["ordered"].verdict, models["exchangeable"].verdict) == ("differ", "agree")
    assert "exchangeable" in story(models["ordered"])
    assert "exchangeable" not in story(models["sticks_twin"])


def test_a_wrong_row_of_data_is_named_with_the_line_that_made_it(checked):
    (pair,) = checked.summary.models["one_row"].densities
    assert (pair.rows, lines(pair.inputs)) == ([5], [("b.py", 6)])
