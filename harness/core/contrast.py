"""Test two sets of moments against each other."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from harness.core.draws import Array
from harness.core.features import Moments

# Both are set at half of the 1% promised, because the error estimates are themselves noisy.
FALSE_ALARMS = 0.005  # the chance that a whole run of identical posteriors shows a difference
CONFIDENCE = NormalDist().inv_cdf(1 - 0.005)  # for the bound on a true difference

LEAST_VARIANCE = 0.05**2  # keeps a feature that is all but constant from magnifying rounding
ESS_PER_DEGREE_OF_FREEDOM = 8  # an estimated ESS of n has a relative variance of about 16 / n
CERTAIN = 38.0  # the z of a difference that has no Monte Carlo error


@dataclass(frozen=True)
class Contrast:
    """For each test; all are 0 where one side says nothing."""

    z: Array  # the difference in Monte Carlo errors, first minus second
    size: Array  # the difference in sds of the feature
    bound: Array  # the largest true difference not ruled out, in the same units

    @property
    def worst(self) -> int:
        """Its position among the flattened tests."""
        return int(np.abs(self.z).argmax())


def contrast(first: Moments, second: Moments) -> Contrast:
    # The larger variance, because a rare event's count and its estimated variance fall together.
    variance = np.maximum(np.maximum(first.variance, second.variance), LEAST_VARIANCE)
    difference = (first.mean - second.mean) / np.sqrt(variance)
    error = np.sqrt(1 / first.ess + 1 / second.ess)
    freedom = np.maximum(np.minimum(first.ess, second.ess) / ESS_PER_DEGREE_OF_FREEDOM, 1)
    # Wallace's (1959) conversion of Student's t to the normal deviate with the same tail.
    z = np.sign(difference) * np.sqrt(
        (freedom - 0.5) * np.log1p((difference / error) ** 2 / freedom)
    )
    size = np.abs(difference)
    return Contrast(*map(np.nan_to_num, (z, size, size + CONFIDENCE * error)))


def threshold(tests: int, false_alarms: float) -> float:
    """Bonferroni's bound, which holds however the tests are correlated."""
    return -NormalDist().inv_cdf(false_alarms / 2 / max(tests, 1))
