"""COPD by the book's sampler: Gibbs steps for theta and b, and adaptive Metropolis for a."""

from math import exp, lgamma, log

import numpy as np
from copd_collapsed import log_density
from kernels import Values

from harness import Settings

__all__ = ["log_density", "sample"]

BATCH = 50
TARGET_ACCEPTANCE = 0.44


def sample(data: Values, settings: Settings, rng: np.random.Generator) -> Values:
    Y, E, N = data["Y"].astype(float), data["E"], data["N"]
    total = settings.warmup + settings.draws
    chain = {"a": np.empty(total), "b": np.empty(total), "theta": np.empty((total, N))}
    accepted = np.zeros(total, dtype=bool)
    a, b = rng.exponential(size=2)
    step = 0.1

    def log_target(a: float, slope: float) -> float:
        """The full conditional of a, with its Exponential(1) prior and the Jacobian of log a."""
        return float(a * slope - N * lgamma(a) - a + log(a))

    for iteration in range(total):
        if iteration == settings.warmup:
            settings.warmed_up()
        theta = rng.standard_gamma(Y + a) / (E + b)
        b = rng.standard_gamma(N * a + 1) / (theta.sum() + 1)
        slope = N * log(b) + np.log(np.maximum(theta, 1e-300)).sum()
        proposal = a * exp(step * rng.standard_normal())
        if log_target(proposal, slope) - log_target(a, slope) > -rng.standard_exponential():
            a, accepted[iteration] = proposal, True
        chain["a"][iteration], chain["b"][iteration], chain["theta"][iteration] = a, b, theta

        batch, within = divmod(iteration + 1, BATCH)
        if iteration < settings.warmup and not within:  # Roberts and Rosenthal (2009)
            rate = accepted[iteration + 1 - BATCH : iteration + 1].mean()
            change = min(0.01, batch**-0.5)
            step *= exp(change if rate > TARGET_ACCEPTANCE else -change)
    chain["accepted__"] = accepted
    return {name: draws[settings.warmup :] for name, draws in chain.items()}
