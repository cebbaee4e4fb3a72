"""The quantities that are tested: averages of bounded functions of the draws.

Thirteen knots cut each scalar's range at fixed posterior probabilities, and a draw is replaced by
the normal score of the bin it falls in. For a normal posterior the average score and its square
do almost as well as the mean and variance. For a Cauchy or discrete one they are just as valid.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import NormalDist

import numpy as np

from harness.draws import Array
from harness.draws.diagnostics import ROUNDING, ess, split

ASPECTS = ("location", "spread", "lower end", "upper end")

_NORMAL = NormalDist()
_END = _NORMAL.inv_cdf(0.975)
_KNOTS = (-2.6, -_END, -1.5, -1.1, -0.7, -0.35, 0, 0.35, 0.7, 1.1, 1.5, _END, 2.6)
KNOT_SHARES = np.array([_NORMAL.cdf(knot) for knot in _KNOTS])

# A draw's code counts the edges below it: even between two knots, odd on one.
_SCORES = np.empty(2 * len(_KNOTS) + 1)
_SCORES[1::2] = _KNOTS
_SCORES[0::2] = [
    (_NORMAL.pdf(low) - _NORMAL.pdf(high)) / (_NORMAL.cdf(high) - _NORMAL.cdf(low))
    for low, high in pairwise([-np.inf, *_KNOTS, np.inf])
]
_BELOW = (1 - np.sign(_SCORES + _END)) / 2
_TABLE = np.array([_SCORES, _SCORES**2, _BELOW, _BELOW[::-1]])  # aspect × code

PRINTED = 1e-5  # the relative rounding of a file with six digits, as older Stan writes


@dataclass(frozen=True)
class Features:
    """One entry for each test: four for each scalar, then two for each pair of scalars."""

    mean: Array  # NaN where a reference says nothing
    variance: Array
    ess: Array


def edges_of(knots: Array) -> Array:
    """Two edges for each knot, far enough apart that a tied value stays tied after rounding."""
    rounding = PRINTED * np.abs(knots)
    span = np.ptp(knots, axis=1, keepdims=True)
    band = np.where(span > ROUNDING * np.abs(knots), np.minimum(rounding, 1e-3 * span), rounding)
    return np.sort(np.hstack([np.nextafter(knots - band, -np.inf), knots + band]))


def codes_of(block: Array, edges: Array) -> Array:
    codes = np.zeros(block.shape, np.uint8)
    for edge in edges.T:
        codes += block > edge[:, None, None]
    return codes.astype(np.intp)


def marginal(codes: Array) -> dict[str, Array]:
    """Moments shaped (scalar, aspect)."""
    parts = [_moments(values[codes]) for values in _TABLE]
    found = {name: np.stack([part[name] for part in parts], axis=1) for name in parts[0]}
    # A chain that happens to skip a tail also underestimates how long it would have stayed there,
    # so credit the ends with no more effective draws than the bulk.
    found["ess"][:, 2:] = np.minimum(found["ess"][:, 2:], found["ess"][:, :2].min(1, keepdims=True))
    return found


def dependence(codes: Array) -> dict[str, Array]:
    """Moments of the squared difference and sum of each pair's scores: 2 - 2r and 2 + 2r."""
    parts = [
        _moments(np.stack([first - second, first + second]) ** 2)
        for first, second in combinations(_SCORES[codes], 2)
    ]
    return {
        name: np.array([part[name] for part in parts]).ravel()
        for name in ("mean", "variance", "ess")
    }


def exact_marginal(below_edges: Array) -> dict[str, Array]:
    """The moments of a distribution with these probabilities of falling below each edge."""
    shares = np.diff(below_edges, prepend=0, append=1)
    mean = shares @ _TABLE.T
    variance = shares @ (_TABLE**2).T - mean**2
    return {"mean": mean, "variance": variance, "ess": np.full_like(mean, np.inf)}


def _moments(values: Array) -> dict[str, Array]:
    flat = values.reshape(len(values), -1)
    return {"mean": flat.mean(axis=1), "variance": flat.var(axis=1), "ess": ess(split(values))}
