"""What one fit, or a reference, says about each scalar."""

from dataclasses import dataclass, fields

import numpy as np

from harness.core.diagnostics import MIN_LENGTH, diagnose, ess, is_constant, split
from harness.core.draws import Array
from harness.core.features import KNOT_SHARES
from harness.core.layout import Layout

QUANTILES = {"lower": 0.025, "median": 0.5, "upper": 0.975}
FAR_SHARE = 0.002  # of the draws, beyond which a far tail begins
HEAVY_TAIL = 0.5  # the Pareto shape past which a variance, and so an MCSE, does not exist
OUTLIER_SDS = 7  # only a scalar with a draw this far out is worth a tail fit


@dataclass
class Estimates:
    """A row for each scalar, which is NaN where the source has none."""

    mean: Array
    mcse: Array
    sd: Array
    lower: Array
    median: Array
    upper: Array
    knots: Array  # the quantiles at `KNOT_SHARES`

    @property
    def width(self) -> Array:
        """The sd of a normal with the same 95% interval, which exists whatever the tails."""
        return np.asarray((self.upper - self.lower) / 3.92)


@dataclass
class Summary(Estimates):
    ess_bulk: Array
    ess_tail: Array
    ess_spread: Array
    r_hat: Array
    mean_reliable: Array
    extremes: Array  # the least draw, the two far quantiles, and the greatest draw
    finite: Array
    varies: Array  # is far from constant
    still: Array  # for each chain, whether it never moves
    burn_in: Array  # for each chain, whether it starts outside the posterior

    @property
    def least_ess(self) -> Array:
        """Infinite for a constant, which needs no draws."""
        least = np.min([self.ess_bulk, self.ess_tail, self.ess_spread], axis=0)
        return np.where(np.isnan(least), np.inf, least)


def summarise(layout: Layout, fit: str) -> Summary:
    summary = layout.by_blocks(fit, lambda _, block: _summarise(block))
    for field in fields(Estimates):
        getattr(summary, field.name)[~layout.has(fit)] = np.nan
    return summary


def _summarise(block: Array) -> Summary:
    flat = np.sort(block.reshape(len(block), -1))
    mean = flat.mean(axis=1)
    sd = flat.std(axis=1, ddof=min(1, flat.shape[1] - 1))
    long_enough = block.shape[-1] >= MIN_LENGTH
    outlying = np.maximum(flat[:, -1] - mean, mean - flat[:, 0]) > OUTLIER_SDS * sd
    reliable = np.isfinite(sd)
    for row in np.flatnonzero(outlying & reliable & ~is_constant(block)):
        reliable[row] = not _pareto_shape(flat[row]) > HEAVY_TAIL
    far = int(FAR_SHARE * flat.shape[1])
    return Summary(
        mean=mean,
        mcse=sd / np.sqrt(ess(split(block)) if long_enough else np.nan),
        sd=sd,
        **dict(zip(QUANTILES, _quantiles(flat, [*QUANTILES.values()]).T, strict=True)),
        knots=_quantiles(flat, KNOT_SHARES),
        **diagnose(block)._asdict(),
        mean_reliable=reliable,
        extremes=flat[:, [0, far, -1 - far, -1]],
        finite=np.isfinite(flat[:, [0, -1]]).all(axis=1),
        varies=~is_constant(_quantiles(flat, [0.1, 0.9]), axis=1),
        still=is_constant(block, axis=2),
        burn_in=_burn_in(block),
    )


def _quantiles(ordered: Array, shares: Array | list[float]) -> Array:
    places = np.asarray(shares) * (ordered.shape[1] - 1)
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


def _burn_in(block: Array) -> Array:
    """Which chains begin outside the range that all of them end up in, and not by chance."""
    late = block[..., block.shape[-1] // 2 :]
    low, high = late.min(axis=(1, 2))[:, None], late.max(axis=(1, 2))[:, None]
    first = block[..., 0]
    # A heavy tail can put one chain's first draw a whole range away, but not those of most.
    away = (first < 2 * low - high) | (first > 2 * high - low)
    found = away & (away.sum(axis=1, keepdims=True) >= max(3, block.shape[1] / 2))
    suspects = ((first < low) | (first > high)) & (low < high) & (late.shape[-1] >= MIN_LENGTH)
    for scalar, chain in np.argwhere(suspects):
        found[scalar, chain] |= _starts_in_burn_in(block[scalar, chain], late[scalar])
    return np.asarray(found)


def _starts_in_burn_in(chain: Array, late: Array) -> bool:
    """Whether it starts further out than the tail could reach, or stays out for too long."""
    side = np.sign(chain[0] - np.median(late))
    middle, shoulder, end = np.quantile(side * late, [0.5, 0.9, 1])
    heaviness = max(3, (end - middle) / (shoulder - middle))
    if (side * chain[:3] - middle > heaviness * (end - middle)).all():
        return True
    memory = late.size / ess(split(side * late[None] > middle))[0]
    return bool((side * chain <= end).argmax() >= max(10, 10 * memory))
