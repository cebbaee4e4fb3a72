"""Rat tumours with phi1 = alpha / (alpha + beta) and phi2 = (alpha + beta)^-1/2 uniform."""

import numpy as np
from kernels import Array, Values
from rats import collapsed_sampler, log_density_given

from harness import Settings

PHI2_MAX = 1000


def sample(data: Values, settings: Settings, rng: np.random.Generator) -> Values:
    def log_prior(alpha: Array, beta: Array) -> Array:
        """The uniform prior, carried over to alpha and beta by its Jacobian."""
        size = alpha + beta
        return np.where(size > PHI2_MAX**-2, -2.5 * np.log(size), -np.inf)

    chain = collapsed_sampler(log_prior, data, settings, rng)
    size = chain["alpha"] + chain["beta"]
    return chain | {"phi1": chain["alpha"] / size, "phi2": size**-0.5}


def log_density(data: Values, point: Values) -> float:
    phi1, phi2 = point["phi1"], point["phi2"]
    if not (0 < phi1 < 1 and 0 < phi2 < PHI2_MAX):
        return -np.inf
    return log_density_given(phi1 / phi2**2, (1 - phi1) / phi2**2, point["theta"], data)
