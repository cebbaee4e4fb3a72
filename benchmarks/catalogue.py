"""Porting errors and harmless rewrites, as edits to the implementations in `plots/`.

The model is a two-way layout with a covariate, on twelve made-up field plots:

    y[i] ~ Normal(effect[soil[i], seed[i]] + slope * standardised x[i], sigma)
    effect ~ Normal(mu, 2)   mu ~ Normal(0, 5)   slope ~ Normal(0, 2.5)   sigma ~ Gamma(2, 0.5)
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    title: str
    engine: str
    changes: dict[str, str]  # text -> its replacement
    options: str = ""


STAN_LIKELIHOOD = "for (i in 1:N) y[i] ~ normal(effect[soil[i], seed[i]] + slope * z[i], sigma);"

ERRORS = [
    Edit("sd given where a precision is read", "nimble", {"dnorm(mu, sd = 2)": "dnorm(mu, 2)"}),
    Edit("scale for rate", "nimble", {"dgamma(2, 0.5)": "dgamma(2, scale = 0.5)"}),
    Edit("loop starts at 2", "nimble", {"i in 1:N": "i in 2:N"}),
    Edit("indices swapped", "nimble", {"soil[i], seed[i]": "seed[i], soil[i]"}),
    Edit("prior truncated", "nimble", {"dgamma(2, 0.5)": "T(dgamma(2, 0.5), 0, 3)"}),
    Edit("prior left out", "stan", {"slope ~ normal(0, 2.5);": ""}),
    Edit("variance for sd", "stan", {"normal(0, 5)": "normal(0, 25)"}),
    Edit(
        "Jacobian left out",  # 0.5 sigma is Gamma(2, 1), so its log has this density
        "stan",
        {"sigma ~ gamma(2, 0.5);": "real u = log(0.5 * sigma); target += 2 * u - exp(u);"},
    ),
    Edit("last row dropped", "stan", {"i in 1:N": "i in 1:(N - 1)"}),
    Edit("needless lower bound", "stan", {"real mu;": "real<lower=2.5> mu;"}),
    Edit("n for n - 1 in standardising", "pymc", {"std(ddof=1)": "std()"}),
    Edit(
        "silent broadcasting",
        "pymc",
        {
            'pm.Normal("y", mean, sigma=sigma, observed=data["y"])': (
                'pm.Potential("y", pm.logp(pm.Normal.dist(mean[:, None], sigma), data["y"]))'
            )
        },
    ),
    Edit("precision for sd", "pymc", {"sigma=sigma": "tau=sigma"}),
    Edit("index shifted twice", "pymc", {'data["soil"]': 'data["soil"] - 1'}),
    Edit("wrong hyperparameter", "pymc", {"sigma=2.5": "sigma=2"}),
    Edit("Hastings term left out", "python", {" + np.log(proposal / sigma)": ""}),
    Edit("output transposed", "python", {"reshape(-1, 2, 2)": "reshape(-1, 2, 2).mT"}),
    Edit("burn-in kept", "python", {"rows[settings.warmup :]": "rows[: settings.draws]"}),
    Edit("covariance for its root", "python", {"np.linalg.cholesky(covariance)": "covariance"}),
    Edit(
        "dependence ignored",
        "python",
        {'"mu": kept[:, 5]': '"mu": rng.permutation(kept[:, 5])'},
    ),
    Edit("Jacobian left out", "r", {" + log_sigma": ""}),
    Edit("scale for rate", "r", {"rate = 0.5": "scale = 0.5"}),
    Edit("variance for sd", "r", {"1 / sqrt(precision)": "1 / precision"}),
    Edit("row-major for column-major", "r", {"rows[, 1:4]": "rows[, c(1, 3, 2, 4)]"}),
]

REWRITES = [
    Edit("as written", "nimble", {}),
    Edit("as written", "pymc", {}),
    Edit("precisions for sds, rightly", "nimble", {"sd = 2)": "0.25)", "sd = 5)": "0.04)"}),
    Edit(
        "vectorised",
        "stan",
        {
            STAN_LIKELIHOOD: "vector[N] cell; for (i in 1:N) cell[i] = effect[soil[i], seed[i]];"
            "y ~ normal(cell + slope * z, sigma);"
        },
    ),
    Edit(
        "reordered, constants kept",
        "stan",
        {"mu ~ normal(0, 5);": "", "sigma);": "sigma); target += normal_lpdf(mu | 0, 5);"},
    ),
    Edit(
        "non-centred",
        "pymc",
        {
            'pm.Normal("effect", mu, sigma=2, shape=(2, 2))': (
                'pm.Deterministic("effect", mu + 2 * pm.Normal("raw", shape=(2, 2)))'
            )
        },
    ),
    Edit("another sampler", "pymc", {}, options='sampler = "pymc"'),
    Edit(
        "constants dropped",
        "r",
        {"dgamma(sigma, 2, rate = 0.5, log = TRUE)": "log_sigma - sigma / 2"},
    ),
    Edit("another step size", "python", {"np.exp(0.5 *": "np.exp(0.9 *"}),
]
