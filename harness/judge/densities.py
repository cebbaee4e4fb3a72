"""Choose points at which to compare log densities, and compare the values found there."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.draws import Array
from harness.errors import listing
from harness.records import DensityPair

Point = dict[str, Array]

# Rounding in a sum of many terms, as an absolute error and relative to the sum.
ABSOLUTE = 1e-7
RELATIVE = 1e-11
MAX_VARIABLES = 20  # that are moved one at a time


@dataclass(frozen=True)
class Probe:
    """Points for implementations that have the same free parameters."""

    members: list[str]
    points: list[Point]
    owners: list[str]  # whose draws or starts the leading points are
    moved: list[str]  # for each later point, the one variable in which it differs from the first


def plan_probes(offered: Mapping[str, list[Point]]) -> list[Probe]:
    groups: dict[frozenset[tuple[str, tuple[int, ...]]], list[str]] = {}
    for name, points in offered.items():
        if points:
            layout = frozenset((key, value.shape) for key, value in points[0].items())
            groups.setdefault(layout, []).append(name)
    return [_probe({name: offered[name] for name in g}) for g in groups.values() if len(g) > 1]


def _probe(offered: dict[str, list[Point]]) -> Probe:
    """A typical point of each member, each variable's extremes, and those extremes alone."""
    pool = [(name, point) for name, points in offered.items() for point in points]
    kept = [next(at for at, (owner, _) in enumerate(pool) if owner == name) for name in offered]
    anchor = pool[0][1]
    moves = []
    for variable in list(anchor)[:MAX_VARIABLES]:
        values = [np.nan_to_num(point[variable]) for _, point in pool]
        for at in np.argmin([v.min() for v in values]), np.argmax([v.max() for v in values]):
            kept.append(int(at))
            moves.append((variable, anchor | {variable: pool[at][1][variable]}))
    owners, points = zip(*(pool[at] for at in dict.fromkeys(kept)), strict=True)
    moved, hybrids = zip(*moves, strict=True)
    return Probe(list(offered), [*points, *hybrids], list(owners), list(moved))


def compare_densities(
    offered: Mapping[str, list[Point]],
    probes: list[Probe],
    values: Mapping[str, list[float]],
    *,
    from_draws: bool,
) -> list[DensityPair]:
    """`values` has the log densities, at its probe's points, of each member that gave them."""
    pairs = []
    probe_of = {name: probe for probe in probes for name in probe.members}
    for first, second in combinations([name for name in offered if offered[name]], 2):
        probe = probe_of.get(first)
        if probe is None or second not in probe.members:
            detail = "; ".join(f"{n} has {listing(offered[n][0], 6)}" for n in (first, second))
            pairs.append(
                DensityPair(
                    first=first,
                    second=second,
                    result="not comparable",
                    detail=f"Their free parameters differ in name or shape: {detail}.",
                )
            )
        elif first in values and second in values:
            pairs.append(_compare(first, second, probe, values, from_draws))
    return pairs


def _compare(
    first: str, second: str, probe: Probe, values: Mapping[str, list[float]], from_draws: bool
) -> DensityPair:
    both = np.array([values[first], values[second]])
    finite = np.isfinite(both)
    own = len(probe.owners)
    # A point counts only if it is possible under the implementation that it came from.
    sound = [name in values and np.isfinite(values[name][i]) for i, name in enumerate(probe.owners)]
    usable = np.flatnonzero(finite.all(axis=0)[:own] & sound)
    one_sided = finite[0] != finite[1]
    # A start, unlike a draw, may lie where one side underflows, so it cannot show the support.
    outside = np.flatnonzero(one_sided[:own] & sound) if from_draws else np.array([], int)
    pair = DensityPair(first=first, second=second, result="match")
    for name in first, second:
        if not np.isfinite(values[name][probe.owners.index(name)]):
            pair.result = "not comparable"
            pair.detail = f"The log density of {name} is not finite at a point of its own."
            return pair
    beyond = False
    if len(usable) > 1:
        gaps, excess = _departures(both, usable[np.abs(both[:, usable]).sum(axis=0).argmin()])
        pair.gap, beyond = float(gaps[usable].max()), bool(excess[usable].any())
    elif not len(outside):
        pair.result, pair.detail = (
            "not comparable",
            "There are too few points where both are finite.",
        )
    if beyond or len(outside):
        pair.result = "mismatch"
        changed = np.where(finite.all(axis=0), _departures(both, 0)[1], False)
        changed |= from_draws & (one_sided != one_sided[0])
        pair.variables = list(dict.fromkeys(np.array(probe.moved)[changed[own:]].tolist()))
    if len(outside):
        narrow = second if finite[0, outside[0]] else first
        pair.detail = f"A draw of {probe.owners[outside[0]]} is impossible under {narrow}."
    return pair


def _departures(both: Array, origin: int) -> tuple[Array, Array]:
    """How far the difference is from its value at one point, and whether that beats rounding."""
    with np.errstate(invalid="ignore"):
        difference, size = both[0] - both[1], np.abs(both).max(axis=0)
        gaps = np.abs(difference - difference[origin])
        return gaps, gaps > ABSOLUTE + RELATIVE * (size + size[origin])
