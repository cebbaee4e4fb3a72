"""Pointwise log likelihoods, shaped (draw, observation), for WAIC and LOO."""

import numpy as np
from kernels import Array, Values
from scipy.special import gammaln, xlog1py, xlogy


def copd(data: Values, draws: Values) -> Array:
    return _poisson(data["Y"], data["E"] * draws["theta"])


def regression(data: Values, draws: Values) -> Array:
    slopes = np.outer(draws["beta1"], data["X1"]) + np.outer(draws["beta2"], data["X2"])
    return _poisson(data["Y"], data["E"] * np.exp(draws["beta0"][:, None] + slopes))


def rats(data: Values, draws: Values) -> Array:
    y, n, theta = data["y"], data["n"], draws["theta"]
    ways = gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)
    return np.asarray(ways + xlogy(y, theta) + xlog1py(n - y, -theta))


def _poisson(counts: Array, means: Array) -> Array:
    return np.asarray(xlogy(counts, means) - means - gammaln(counts + 1))
