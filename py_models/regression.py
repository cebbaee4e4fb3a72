"""Poisson regression by independence Metropolis-Hastings."""

import numpy as np
from kernels import Array, LogTarget, Values, independence_sampler

from harness import Settings

PRIOR_SD = 100


def sample(data: Values, settings: Settings, rng: np.random.Generator) -> Values:
    start = np.array([np.log((data["Y"].sum() + 1) / data["E"].sum()), 0, 0])
    points, accepted = independence_sampler(posterior(data), start, data["N"], settings, rng)
    beta0, beta1, beta2 = points.T
    derived = {"base": np.exp(beta0), "RR": np.exp(beta1), "accepted__": accepted}
    return {"beta0": beta0, "beta1": beta1, "beta2": beta2, **derived}


def posterior(data: Values) -> LogTarget:
    design = np.stack([np.ones(data["N"]), data["X1"], data["X2"]])
    sufficient = design @ data["Y"]

    def log_target(beta: Array) -> Array:
        risks = beta @ design
        likelihood = beta @ sufficient - np.exp(risks, out=risks) @ data["E"]
        return np.asarray(likelihood - (beta**2).sum(axis=1) / (2 * PRIOR_SD**2))

    return log_target


def log_density(data: Values, point: Values) -> float:
    return float(posterior(data)(np.array([[point["beta0"], point["beta1"], point["beta2"]]]))[0])
