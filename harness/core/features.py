"""The quantities that are tested: averages of bounded functions of the draws.

Thirteen knots cut each scalar's range at fixed posterior probabilities, and a draw is replaced by
the normal score of the bin it falls in. For a normal posterior the average score and its square
do almost as well as the mean and variance. For a Cauchy or discrete one they are just as valid.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from harness.core.diagnostics import ROUNDING, ess, split
from harness.core.draws import Array
from harness.core.rounding import Rounding

ASPECTS = ("location", "spread", "lower end", "upper end")

_NORMAL = NormalDist()
_END = _NORMAL.inv_cdf(0.975)
_KNOTS = (-2.6, -_END, -1.5, -1.1, -0.7, -0.35, 0, 0.35, 0.7, 1.1, 1.5, _END, 2.6)
KNOT_SHARES = np.array([_NORMAL.cdf(knot) for knot in _KNOTS])

# A draw's code counts the edges below it: even between two knots, odd on one.
SCORES = np.empty(2 * len(_KNOTS) + 1)
SCORES[1::2] = _KNOTS
SCORES[0::2] = [
    (_NORMAL.pdf(low) - _NORMAL.pdf(high)) / (_NORMAL.cdf(high) - _NORMAL.cdf(low))
    for low, high in pairwise([-np.inf, *_KNOTS, np.inf])
]
_BELOW = (1 - np.sign(SCORES + _END)) / 2
BY_ASPECT = np.array([SCORES, SCORES**2, _BELOW, _BELOW[::-1]])  # aspect × code

TIED = 1e-5  # values this close, relatively, are one value worked out in two ways


@dataclass(frozen=True)
class Moments:
    """Of each tested quantity."""

    mean: Array  # NaN where the source says nothing
    variance: Array
    ess: Array


def edges_of(knots: Array, roundings: Iterable[Rounding] = ()) -> Array:
    """Two edges for each knot, placed so that saving a draw cannot move it across one."""
    tied = TIED * np.abs(knots)
    span = np.ptp(knots, axis=1, keepdims=True)
    band = np.where(span > ROUNDING * np.abs(knots), np.minimum(tied, 1e-3 * span), tied)
    low, high = np.nextafter(knots - band, -np.inf), knots + band
    for rounding in roundings:
        cell = rounding.cell(knots)
        coarser = cell[1] - cell[0] > high - low
        low, high = np.where(coarser, cell, (low, high))
    return np.sort(np.hstack([low, high]))


def codes_of(block: Array, edges: Array) -> Array:
    codes = np.zeros(block.shape, np.uint8)
    for edge in edges.T:
        codes += block > edge[:, None, None]
    return codes


def moments_of(values: Array) -> Moments:
    """Of quantities shaped (quantity, chain, draw)."""
    return Moments(values.mean(axis=(1, 2)), values.var(axis=(1, 2)), ess(split(values)))


def marginal(codes: Array) -> Moments:
    """Shaped (scalar, aspect)."""
    codes = codes.astype(np.intp)
    parts = [moments_of(values[codes]) for values in BY_ASPECT]
    mean, variance, sizes = np.stack([(p.mean, p.variance, p.ess) for p in parts], axis=2)
    # A chain that happens to skip a tail also underestimates how long it would have stayed there,
    # so credit the ends with no more effective draws than the bulk.
    sizes[:, 2:] = np.minimum(sizes[:, 2:], sizes[:, :2].min(1, keepdims=True))
    return Moments(mean, variance, sizes)


def exact_marginal(below_edges: Array) -> Moments:
    """The moments of a distribution with these probabilities of falling below each edge."""
    shares = np.diff(below_edges, prepend=0, append=1)
    mean = shares @ BY_ASPECT.T
    return Moments(mean, shares @ (BY_ASPECT**2).T - mean**2, np.full_like(mean, np.inf))
