"""COPD: integrate theta out, sample (a, b), then draw theta from its Gamma conditional."""

import numpy as np
from kernels import Array, Values, independence_sampler, log_rising
from scipy.special import gammaln, xlogy

from harness import Settings


def sample(data: Values, settings: Settings, rng: np.random.Generator) -> Values:
    Y, E, N = data["Y"], data["E"], data["N"]
    rising = log_rising(Y)
    weights = np.column_stack([np.ones(N), Y])

    def log_target(points: Array) -> Array:
        """Each Y is negative binomial. The points are (log a, log b), hence the last term."""
        a, b = np.exp(points.T)
        plain, weighted = (np.log(E + b[:, None]) @ weights).T
        likelihood = rising(a) + a * (N * points[:, 1] - plain) - weighted
        return np.asarray(likelihood - a - b + points.sum(axis=1))

    points, accepted = independence_sampler(log_target, np.ones(2), N, settings, rng)
    a, b = np.exp(points.T)
    theta = rng.standard_gamma(Y + a[:, None])
    theta /= E + b[:, None]
    return {"a": a, "b": b, "theta": theta, "accepted__": accepted}


def log_density(data: Values, point: Values) -> float:
    a, b, theta = point["a"], point["b"], point["theta"]
    likelihood = xlogy(data["Y"], theta) - data["E"] * theta
    prior = a * np.log(b) - gammaln(a) + xlogy(a - 1, theta) - b * theta
    return float(np.sum(likelihood + prior) - a - b)
