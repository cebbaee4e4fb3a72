"""What both rat models share: integrate theta out, sample (alpha, beta), then draw theta."""

from collections.abc import Callable

import numpy as np
from kernels import Array, Values, independence_sampler, log_rising
from scipy.special import betaln, expit, xlog1py, xlogy

from harness import Settings


def collapsed_sampler(
    log_prior: Callable[[Array, Array], Array],
    data: Values,
    settings: Settings,
    rng: np.random.Generator,
) -> Values:
    """`log_prior(alpha, beta)` is a density over alpha and beta."""
    y, n = data["y"], data["n"]
    tumours, healthy, rats = log_rising(y), log_rising(n - y), log_rising(n)

    def shapes(points: Array) -> tuple[Array, Array]:
        """From log(alpha / beta) and log(alpha + beta), which are nearly independent."""
        odds, size = points.T
        return np.exp(size) * expit(odds), np.exp(size) * expit(-odds)

    def log_target(points: Array) -> Array:
        alpha, beta = shapes(points)
        likelihood = tumours(alpha) + healthy(beta) - rats(alpha + beta)
        return np.asarray(likelihood + log_prior(alpha, beta) + np.log(alpha * beta))

    start = np.array([np.log((y.sum() + 1) / ((n - y).sum() + 1)), 2])
    points, accepted = independence_sampler(log_target, start, 30, settings, rng)
    alpha, beta = shapes(points)
    theta = rng.beta(y + alpha[:, None], n - y + beta[:, None])
    return {"alpha": alpha, "beta": beta, "theta": theta, "accepted__": accepted}


def log_density_given(alpha: float, beta: float, theta: Array, data: Values) -> float:
    """Of theta and the counts, given the hyperparameters."""
    y, n = data["y"], data["n"]
    terms = xlogy(y + alpha - 1, theta) + xlog1py(n - y + beta - 1, -theta) - betaln(alpha, beta)
    return float(terms.sum())
