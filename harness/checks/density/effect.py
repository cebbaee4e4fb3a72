"""Whether a difference matters: the gap at one side's draws is an importance weight."""

import warnings
from dataclasses import dataclass
from math import ceil

import numpy as np

from harness.checks.density.gaps import Bridge
from harness.checks.density.view import Reach
from harness.core.columns import element_name
from harness.core.contrast import CONFIDENCE, LEAST_VARIANCE
from harness.core.diagnostics import ess, split
from harness.core.draws import Array
from harness.core.features import BY_ASPECT, KNOT_SHARES, codes_of, edges_of

PILOT = 40  # draws, which show the cost and whether reweighting has a chance
WIDEST = 2  # sd of the log weights
WORK = 2e7
FEWEST = 50  # draws in each chain
HIGH_PARETO_K = 0.7


@dataclass(frozen=True)
class Effect:
    size: float
    bound: float
    scalar: str


def effect_of(bridges: tuple[Bridge, Bridge], compared: int) -> Effect | None:
    """On the first `compared` variables. From the narrower of two supports all weights are equal,
    and nothing warns of what lies outside, so both directions must succeed."""
    effects = []
    for bridge in bridges:
        if len(bridge.orders) > 1 or not (found := _reweighted(bridge, compared)):
            return None
        effects.append(found)
    largest = max(effects, key=lambda each: each.size)
    return Effect(largest.size, max(each.bound for each in effects), largest.scalar)


def _reweighted(bridge: Bridge, compared: int) -> Effect | None:
    view = bridge.source
    if view.side.draws is None:
        return None
    draws = view.side.draws.thinned
    rows = {name: array.reshape(-1, *array.shape[2:]) for name, array in draws.values.items()}
    points = view.side.located(rows)
    sides = view.side, bridge.target.side
    before = sum(side.work for side in sides)
    pilot = _log_weights(bridge, points[:: ceil(len(points) / PILOT)])
    cost = (sum(side.work for side in sides) - before) / PILOT
    if not np.isfinite(pilot).any() or np.std(pilot[np.isfinite(pilot)]) > WIDEST:
        return None
    points = points.reshape(draws.chains, draws.length, -1)[:, :: ceil(len(points) * cost / WORK)]
    if points.shape[1] < FEWEST:
        return None
    flat = points.reshape(-1, view.side.size)
    weights = _smoothed(_log_weights(bridge, flat))
    if weights is None:
        return None
    cells = np.flatnonzero(view.variables < compared)
    values = np.nan_to_num(view.values(flat)[:, cells].T).reshape(len(cells), *points.shape[:2])
    sizes, bounds = _shifts(values, weights.reshape(points.shape[:2]))
    cell = cells[sizes.argmax()]
    variable = view.variables[cell]
    name = view.names[variable]
    index = np.unravel_index(
        cell - (view.variables < variable).sum(), view.side.outline.shapes[name]
    )
    return Effect(sizes.max(), bounds.max(), element_name(name, list(map(int, index))))


def _log_weights(bridge: Bridge, points: Array) -> Array:
    """NaN where they cannot be had."""
    logs, usable = np.full(len(points), np.nan), np.isfinite(points).all(axis=1)
    if usable.any():
        found = bridge.read(points[usable])
        sound = np.isfinite(found.own) & ((found.error < 0.01) | (found.reach == Reach.OUTSIDE))
        logs[usable] = np.where(sound, found.other - found.own, np.nan)
    return logs


def _smoothed(logs: Array) -> Array | None:
    """Pareto-smoothed weights that average 1, or None if they cannot be trusted."""
    from arviz_stats.base import array_stats  # a second to import, and only a mismatch needs it

    finite, unknown = np.isfinite(logs), np.isnan(logs)
    if unknown.mean() > 0.01 or finite.sum() < 100:
        return None
    logs = np.where(unknown, np.median(logs[finite]), logs)
    if logs.max() - np.median(logs[finite]) > 1:  # below that, no weight can dominate
        with warnings.catch_warnings(action="ignore"):
            logs[logs > -np.inf], shape = array_stats.psislw(-logs[logs > -np.inf], r_eff=1)
        if not shape < HIGH_PARETO_K:
            return None
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.mean())


def _shifts(values: Array, weights: Array) -> tuple[Array, Array]:
    """For each scalar, the largest change over the verdict's aspects, and a bound on it."""
    knots = np.quantile(values, KNOT_SHARES, axis=(1, 2)).T
    codes, sizes, bounds = codes_of(values, edges_of(knots)), [], []
    for table in BY_ASPECT:
        feature = table[codes]
        feature -= feature.mean(axis=(1, 2), keepdims=True)
        change = (weights * feature).mean(axis=(1, 2), keepdims=True)
        spreads = (
            (feature**2).mean(axis=(1, 2)),
            (weights * (feature - change) ** 2).mean(axis=(1, 2)),
        )
        scale = np.sqrt(np.maximum(np.maximum(*spreads), LEAST_VARIANCE))
        influence = weights * (feature - change) - feature
        error = influence.std(axis=(1, 2)) / np.sqrt(ess(split(influence)))
        sizes.append(np.abs(change[:, 0, 0]) / scale)
        bounds.append(sizes[-1] + CONFIDENCE * error / scale)
    return np.max(sizes, axis=0), np.max(bounds, axis=0)
