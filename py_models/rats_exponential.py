"""Rat tumours with alpha, beta ~ Exponential(0.001)."""

import numpy as np
from kernels import Values
from rats import collapsed_sampler, log_density_given

from harness import Settings

RATE = 0.001


def sample(data: Values, settings: Settings, rng: np.random.Generator) -> Values:
    return collapsed_sampler(lambda alpha, beta: -RATE * (alpha + beta), data, settings, rng)


def log_density(data: Values, point: Values) -> float:
    alpha, beta = point["alpha"], point["beta"]
    return log_density_given(alpha, beta, point["theta"], data) - RATE * float(alpha + beta)
