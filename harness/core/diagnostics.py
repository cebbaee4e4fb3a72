"""ArviZ's ESS and R-hat (Vehtari et al. 2021), for many scalars at once.

ArviZ loops over scalars in Python, which is several times slower. A test pins these to its values.
Every function takes draws shaped (scalar, chain, draw).
"""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from harness.core.draws import Array

MIN_LENGTH = 4  # draws in a chain, below which nothing can be estimated
ROUNDING = 1e-12  # relative variation that is arithmetic, not uncertainty


class Diagnostics(NamedTuple):
    ess_bulk: Array
    ess_tail: Array
    ess_spread: Array
    r_hat: Array


def diagnose(draws: Array) -> Diagnostics:
    """Bulk, tail and spread ESS and R-hat; NaN for a scalar that is constant or not finite."""
    if draws.shape[-1] < MIN_LENGTH:
        return Diagnostics(*np.full((4, len(draws)), np.nan))
    halves = split(draws)
    scores, ordered = _normal_scores(halves)
    middle = ordered.shape[1] // 2
    median = ordered[:, middle - 1 : middle + 1].mean(axis=1)
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    cuts = np.quantile(np.sort(draws.reshape(len(draws), -1)), [0.05, 0.95], axis=1)
    tails = [ess(halves <= cut[:, None, None]) for cut in cuts]
    values = ess(scores), np.minimum(*tails), ess(scores**2), np.fmax(_rhat(scores), _rhat(folded))
    undefined = is_constant(draws) | ~np.isfinite(draws).all(axis=(1, 2))
    return Diagnostics(*np.where(undefined, np.nan, values))


def is_constant(draws: Array, axis: int | tuple[int, ...] = (1, 2)) -> Array:
    high = draws.max(axis=axis)
    return np.asarray(high - draws.min(axis=axis) <= ROUNDING * np.abs(high))


def split(draws: Array) -> Array:
    """Each chain's two halves as separate chains, so that a trend shows as disagreement."""
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., draws.shape[-1] - half :]], axis=1)


def autocovariance(draws: Array) -> Array:
    """Autocovariance at every lag, averaged over chains."""
    length = draws.shape[-1]
    padded = min(m << (-(-2 * length // m) - 1).bit_length() for m in (1, 3, 5))  # a quick FFT size
    spectrum = np.fft.rfft(draws - draws.mean(axis=-1, keepdims=True), padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    return np.asarray(np.fft.irfft(power, padded)[:, :length] / length)


def ess(halves: Array) -> Array:
    """Effective sample size of the mean of split chains, by Geyer's initial monotone sequence."""
    scalars, chains, length = halves.shape
    covariance = autocovariance(halves)
    within = covariance[:, :1] * length / (length - 1)
    total = covariance[:, :1] + halves.mean(axis=-1).var(axis=1, ddof=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        rho = 1 - (within - covariance) / total
    rho[:, 0] = 1
    count = max((length - 3) // 2, 0) + 1
    pairs = rho[:, 0 : 2 * count : 2] + rho[:, 1 : 2 * count : 2]
    ended = pairs <= 0
    ended[:, -1] = True
    last = ended.argmax(axis=1)
    kept = np.minimum.accumulate(pairs, axis=1).sum(axis=1, where=np.arange(count) < last[:, None])
    rows = np.arange(scalars)
    even = rho[rows, 2 * last]
    time = 2 * kept - 1 + np.where((even > 0) | (pairs[rows, last] >= 0), even, 0)
    draws = chains * length
    varies = halves.max(axis=(1, 2)) > halves.min(axis=(1, 2))
    time = np.where(varies, np.maximum(time, 1 / np.log10(draws)), 1)
    return np.asarray(draws / time)


def _rhat(halves: Array) -> Array:
    length = halves.shape[-1]
    between = halves.mean(axis=-1).var(axis=1, ddof=1)
    within = halves.var(axis=-1, ddof=1).mean(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.sqrt(between / within + (length - 1) / length))


def _normal_scores(draws: Array) -> tuple[Array, Array]:
    """Replace draws by the normal quantiles of their average ranks. Also return them sorted."""
    flat = draws.reshape(len(draws), -1)
    count = flat.shape[1]
    order = flat.argsort(axis=1) + count * np.arange(len(flat))[:, None]
    ordered = flat.ravel()[order]
    starts = np.ones(flat.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(starts)
    ties = np.diff(first, append=flat.size)
    scores = np.empty(flat.size)
    scores[order.ravel()] = _score_table(count)[2 * (first % count) + ties - 1].repeat(ties)
    return scores.reshape(draws.shape), ordered


@lru_cache(maxsize=8)
def _score_table(count: int) -> Array:
    """Blom's score for each rank 1, 1.5, 2, ... `count`."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.fromiter(map(NormalDist().inv_cdf, shares.tolist()), float)
