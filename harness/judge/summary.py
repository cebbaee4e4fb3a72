"""What one fit says about each scalar."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count

import numpy as np

from harness.draws import Array, Draws
from harness.draws.diagnostics import MIN_LENGTH, diagnose, ess, is_constant, split
from harness.judge.features import KNOT_SHARES

Summary = dict[str, Array]  # a column for each statistic, a row for each scalar

QUANTILES = {"lower": 0.025, "median": 0.5, "upper": 0.975}
HEAVY_TAIL = 0.5  # the Pareto shape past which a variance, and so an MCSE, does not exist
OUTLIER_SDS = 7  # only a scalar with a draw this far out is worth a tail fit


def by_blocks(draws: Draws, work: Callable[[Array, Array], dict[str, Array]]) -> dict[str, Array]:
    """Apply `work(positions, block)` to all scalars, on a few threads, and join the results."""

    def one(positions: Array) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return work(positions, draws.take(positions))

    with ThreadPoolExecutor(min(cpu_count() or 1, 4)) as pool:
        parts = list(pool.map(one, draws.batches()))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def summarise(draws: Draws) -> Summary:
    return by_blocks(draws, lambda _, block: _summarise(block))


def _summarise(block: Array) -> Summary:
    flat = np.sort(block.reshape(len(block), -1))
    quantiles = _quantiles(flat, np.array([*QUANTILES.values(), *KNOT_SHARES]))
    mean = flat.mean(axis=1)
    sd = flat.std(axis=1, ddof=min(1, flat.shape[1] - 1))
    long_enough = block.shape[-1] >= MIN_LENGTH
    outlying = np.maximum(flat[:, -1] - mean, mean - flat[:, 0]) > OUTLIER_SDS * sd
    reliable = np.isfinite(sd)
    for row in np.flatnonzero(outlying & reliable & ~is_constant(block)):
        reliable[row] = not _pareto_shape(flat[row]) > HEAVY_TAIL
    return {
        "mean": mean,
        "mcse": sd / np.sqrt(ess(split(block)) if long_enough else np.nan),
        "sd": sd,
        **dict(zip(QUANTILES, quantiles.T, strict=False)),
        **diagnose(block),
        "mean_reliable": reliable,
        "knots": quantiles[:, len(QUANTILES) :],
        "finite": np.isfinite(flat[:, [0, -1]]).all(axis=1),
        "varies": ~is_constant(_quantiles(flat, np.array([0.1, 0.9])), axis=1),
        "still": is_constant(block, axis=2),  # for each chain
        "starts_outside": _starts_outside(block),
    }


def _quantiles(ordered: Array, shares: Array) -> Array:
    places = shares * (ordered.shape[1] - 1)
    below, above = ordered[:, places.astype(int)], ordered[:, np.ceil(places).astype(int)]
    return np.asarray(below + (above - below) * (places % 1))


def _pareto_shape(ordered: Array) -> float:
    """The heavier tail's shape, by ArviZ. A tail of tied values has none."""
    from arviz_stats.base import array_stats

    tail = int(3 * np.sqrt(len(ordered)))
    sides = {"left": ordered[:tail], "right": ordered[-tail:]}
    shapes = [
        float(array_stats.pareto_khat(ordered[None], r_eff=1.0, tail=side))
        for side, values in sides.items()
        if len(np.unique(values)) > tail / 4
    ]
    return max(shapes, default=0.0)


def _starts_outside(block: Array) -> Array:
    """How many chains begin a whole range away from where all of them end up."""
    late = block[..., block.shape[-1] // 2 :]
    low, high = late.min(axis=(1, 2))[:, None], late.max(axis=(1, 2))[:, None]
    first = block[..., 0]
    return np.asarray(((first < 2 * low - high) | (first > 2 * high - low)).sum(axis=1))


def least_ess(summary: Summary) -> Array:
    """For each scalar; infinite for a constant, which needs no draws."""
    least = np.min([summary[kind] for kind in ("ess_bulk", "ess_tail", "ess_spread")], axis=0)
    return np.where(np.isnan(least), np.inf, least)
