"""Where to look: near a density's mode, in its tails, and as far out as it is finite."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import optimize

from harness.checks.density.side import Side
from harness.checks.density.sparsity import colours_of, pattern_of
from harness.core.draws import Array

CLIMB_WORK = 3e6
MAX_CLIMBING = 3000  # coordinates
CLIMB_REACH = 9  # on a stretched scale. Further on lies the neck of a funnel, and no mass
STRETCHED_REACH = 18
LADDER = 4.0 ** np.arange(-9, 16)
NEGLIGIBLE = 300  # a drop in log density, short of where arithmetic underflows
MAX_DIRECTIONS = 40
TYPICAL_DRAWS = 4


class Zone(IntEnum):
    CORE, TAIL, FAR = range(3)


@dataclass(frozen=True)
class Probes:
    points: Array
    zones: Array


def centres(side: Side) -> Array:
    """Points from which to set out, best first."""
    if "centres" not in side.memo:
        starts = side.outline.starts
        if not side.outline.knows_support:
            best = starts[-3:]
        elif len(drawn := _drawn(side, typical=True)):
            best = np.vstack([drawn[:2], starts[:1]])
        else:
            mode = _climb(side, starts[0])
            best = np.vstack([mode, np.where(side.discrete, mode, (mode + starts[0]) / 2), starts])
        side.memo["centres"] = best[np.isfinite(side.total(best))]
    found: Array = side.memo["centres"]
    if not len(found):
        raise side.broken("at its own draws")
    return found


def probes(side: Side, anchor: Array) -> Probes:
    """Points at which the side's own density is finite, with the most telling first."""
    key = anchor.tobytes()
    if key not in side.memo:
        drawn, extremes = _drawn(side, typical=True), _drawn(side, typical=False)
        if side.outline.knows_support:
            near, tails, far = _rays(side, anchor)
            groups = [_jittered(side, anchor, near), drawn, near], [tails, extremes]
            far = np.vstack([far, side.outline.starts, centres(side)])
        else:
            groups, far = (
                ([side.outline.starts[-4:], drawn], [side.outline.starts, extremes]),
                drawn[:0],
            )
        zones = [np.vstack(groups[0]), np.vstack(groups[1]), far]
        points, zone = np.vstack(zones), np.repeat(list(Zone), list(map(len, zones)))
        totals = side.total(points)
        if not side.outline.knows_support and np.isnan(totals).any():
            raise side.broken("at some of its own draws")
        side.memo[key] = Probes(points[np.isfinite(totals)], zone[np.isfinite(totals)])
    found: Probes = side.memo[key]
    return found


def _drawn(side: Side, *, typical: bool) -> Array:
    if side.draws is None:
        return np.empty((0, side.size))
    draws = side.draws.extremes
    if typical:
        rows = {n: a.reshape(-1, *a.shape[2:]) for n, a in side.draws.thinned.values.items()}
        draws = {name: a[:: -max(1, len(a) // TYPICAL_DRAWS)] for name, a in rows.items()}
    points = side.located(draws)
    return points[np.isfinite(points).all(axis=1)]


def _climb(side: Side, start: Array) -> Array:
    """Roughly the mode. Coordinates that share no term share an evaluation of the gradient."""
    columns = np.flatnonzero(~side.discrete)
    if not 0 < len(columns) <= MAX_CLIMBING:
        return start
    pattern = pattern_of(side.terms, start, side.nudged(start[None], 1e-3), columns)
    colours, (terms, owners) = colours_of(pattern), pattern.nonzero()
    count = colours.max() + 1

    def descent(free: Array) -> tuple[float, Array]:
        steps = 1e-7 * (1e-2 + np.abs(free))
        points = np.tile(start, (count + 1, 1))
        points[:, columns] = free
        points[colours, columns] += steps
        found = side.terms(points)
        rises = np.bincount(owners, (found[:-1] - found[-1])[colours[owners], terms], len(free))
        if not np.isfinite(found).all():
            return 2 * abs(first) + 1e3, np.zeros_like(free)
        return -found[-1].sum(), -rises / steps

    first = side.total(start[None])[0]
    reach = np.where(side.stretched, CLIMB_REACH, np.inf)[columns]
    calls = np.clip(CLIMB_WORK / (count * (side.size + pattern.shape[0])), 5, 100)
    bounds = optimize.Bounds(start[columns] - reach, start[columns] + reach)
    options = {"maxfun": int(calls), "ftol": 1e-6}
    found = optimize.minimize(descent, start[columns], jac=True, bounds=bounds, options=options)  # type: ignore[call-overload]
    mode = start.copy()
    mode[columns] = found.x
    return mode


def _directions(side: Side) -> Array:
    """One for each coordinate or, if they are many, for each parameter."""
    owners = side.outline.owners
    blocks = [np.flatnonzero(owners == name) for name in side.parameters]
    room = MAX_DIRECTIONS - len(blocks)
    groups: list[Array] = []
    for block in sorted(blocks, key=len):
        split = len(block) <= min(6, room)
        room -= split * (len(block) - 1)
        groups += list(block[:, None]) if split else [block]
    rng, directions = np.random.default_rng(0), np.zeros((len(groups), side.size))
    for direction, group in zip(directions, groups, strict=True):
        direction[group] = rng.uniform(0.5, 1, len(group))
    return np.vstack([directions, -directions])


def _rays(side: Side, anchor: Array) -> tuple[Array, Array, Array]:
    """Along each direction: about an sd away, two points in the tail, and the last finite one."""
    peak, near, tails, far = side.total(anchor[None])[0], [], [], []
    for direction in _directions(side):
        steps = LADDER
        if side.stretched[direction != 0].any():
            steps = np.array([*LADDER[LADDER < 8], 8, STRETCHED_REACH])
        elif side.discrete[direction != 0].any():
            steps = LADDER[(LADDER >= 1) & (LADDER <= 1e4)]
        ray = anchor + np.outer(steps, direction)
        ray = np.where(side.discrete, np.clip(ray.round(), *side.outline.limits), ray)
        drops = np.abs(peak - side.total(ray))
        ray, drops = ray[np.isfinite(drops)], drops[np.isfinite(drops)]
        if len(ray):
            # How many rungs there are before the density first drops by each of these.
            limits = [2 + np.count_nonzero(direction) / 2, 30, NEGLIGIBLE]
            within = np.searchsorted(np.maximum.accumulate(drops), limits)
            near.append(ray[np.clip(within[0] - 1, 0, np.searchsorted(steps, 1))])
            tails += [ray[max(within[1] - 1, 0)], ray[min(within[2], len(ray) - 1)]]
            far.append(ray[-1])
    return tuple(np.reshape(each, (-1, side.size)) for each in (near, tails, far))  # type: ignore[return-value]


def _jittered(side: Side, anchor: Array, near: Array) -> Array:
    """All coordinates moved at once, where any difference between two formulas will show."""
    offsets = np.abs(near - anchor)
    scale = np.where(offsets > 0, offsets, np.inf).min(axis=0, initial=np.inf)
    rng = np.random.default_rng(0)
    moves = (
        np.nan_to_num(scale, posinf=0)
        * rng.uniform(-1, 1, (4, side.size))
        * [[0.1], [0.5], [1], [1]]
    )
    flipped = rng.random(moves.shape) < [[0], [0], [0.1], [0.5]]
    return np.where(
        side.discrete, np.where(flipped, side.nudged(anchor, 0), anchor), anchor + moves
    )
