"""Prove two views of the same cells to be one density, or find where they part."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from harness.checks.density.gaps import Bridge, Readings, allowance, relabellings
from harness.checks.density.rank import pivots
from harness.checks.density.side import Unable
from harness.checks.density.support import real_edge
from harness.checks.density.survey import NEGLIGIBLE, Zone, centres, probes
from harness.checks.density.view import Reach, View
from harness.core.draws import Array

FIRST_LOOK = 4  # points, after which most differences have shown
WORK = 3e7  # for the rest of one side's points
CONFIRMATIONS = 4
ROUGHNESS = 30  # a real gap is this many times its own roughness
LIKELY = 10  # a drop in log density that leaves mass to matter
LEAST_TRUSTED = 0.75  # of the points near the mode


@dataclass(frozen=True)
class Match:
    gap: float  # the largest departure from a constant, near the posterior
    bridges: tuple[Bridge, Bridge]


@dataclass(frozen=True)
class Mismatch:
    kind: Literal["terms", "support", "formula", "constraint"]
    bridges: tuple[Bridge, Bridge]  # the first is from the side whose points these are
    points: Array = field(default_factory=lambda: np.empty(0))  # one that shows it, then others
    variables: list[int] = field(default_factory=list)  # if they are known already
    gap: float | None = None


def prove(first: View, second: View, exchangeable: list[list[int]]) -> Match | Mismatch:
    """Raises `Unable` rather than conclude from a numerical failure."""
    orders = relabellings(first, exchangeable)
    forward = Bridge(first, second, orders, centres(second.side)[0], sign=1)
    bridges = forward, forward.reversed(centres(first.side)[0])
    if not forward.natural and len(first.rows) != len(second.rows):
        return _constrained(bridges)
    anchors = _anchors(bridges)
    if anchors is None:
        return _disjoint(bridges)
    bridges = (
        replace(bridges[0], hint=anchors[1].points[0]),
        replace(bridges[1], hint=anchors[0].points[0]),
    )
    inspections = [
        Inspection(pair, anchor)
        for pair, anchor in zip((bridges, bridges[::-1]), anchors, strict=True)
    ]
    for bridge, anchor in zip(bridges, anchors, strict=True):
        bridge.source.require_one_to_one(anchor.points[0])
    level = bridges[0].gaps(anchors[0])[0], anchors[0]
    for stage in (Inspection.glance, Inspection.explore):
        for inspection in inspections:
            if mismatch := stage(inspection, *level):
                return mismatch
    for inspection in inspections:
        inspection.require_enough()
    return Match(max(each.largest_gap for each in inspections), bridges)


def matches_relabelled(found: Mismatch, group: list[int]) -> bool:
    """Whether the mismatch would go if these variables were exchangeable."""
    bridge = found.bridges[0]
    if found.kind == "terms":  # two points are enough to rule most out
        summed = replace(bridge, orders=relabellings(bridge.source, [group]))
        two = summed.read(found.points[:2])
        if not np.ptp(summed.gaps(two)) <= allowance(two[:1], two[1:])[0]:
            return False
    return isinstance(prove(bridge.source, bridge.target, [group]), Match)


class Inspection:
    """Of one side's points."""

    def __init__(self, bridges: tuple[Bridge, Bridge], anchor: Readings) -> None:
        self._bridges, self._bridge, self._anchor = bridges, bridges[0], anchor
        self._view = view = self._bridge.source
        found = probes(view.side, anchor.points[0])
        kept = np.vstack([anchor.points, found.points])[:, view.kept]
        distinct = np.sort(np.unique(kept, axis=0, return_index=True)[1])[1:] - 1
        self._points, self._zones = found.points[distinct], found.zones[distinct]
        self._core: list[bool] = []  # whether each point near the mode could be trusted
        self._doubt = ""
        self._cost = 0.0
        self.largest_gap = 0.0

    def glance(self, level: float, base: Readings) -> Mismatch | None:
        sides = self._view.side, self._bridge.target.side
        before = sum(side.work for side in sides)
        found = self._inspect(np.arange(len(self._points))[:FIRST_LOOK], level, base)
        self._cost = (sum(side.work for side in sides) - before) / FIRST_LOOK
        return found

    def explore(self, level: float, base: Readings) -> Mismatch | None:
        rest = np.arange(len(self._points))[FIRST_LOOK:]
        if len(rest) * self._cost > WORK:  # keep to the outermost, which have passed every bound
            outer = Zone.FAR if (self._zones == Zone.FAR).any() else Zone.TAIL
            rest = rest[self._zones[rest] == outer]
        return self._inspect(rest, level, base)

    def require_enough(self) -> None:
        if self._doubt:
            raise Unable(self._doubt)
        if not self._core or np.mean(self._core) < LEAST_TRUSTED:
            raise Unable(
                f"the numerical error is too large at the points of {self._view.side.name}"
            )

    def _inspect(self, rows: Array, level: float, base: Readings) -> Mismatch | None:
        if not len(rows):
            return None
        readings = self._bridge.read_from(self._anchor.points[0], self._points[rows])
        zones = self._zones[rows]
        drops = self._anchor.own - readings.own
        if (
            np.isnan(readings.other) & (zones < Zone.FAR) & (drops < 30 + self._view.side.size)
        ).any():
            raise self._bridge.target.side.broken(
                f"at points that {self._view.side.name} finds likely"
            )
        departures = np.abs(self._bridge.gaps(readings) - level)
        beyond = readings.finite & (departures > allowance(readings, base))
        if self._view.hidden.any() or self._bridge.target.hidden.any():
            beyond &= zones < Zone.FAR  # out there, an integrand can hide from any rule
        found = (
            self.unequal(readings[readings.trusted & (zones < Zone.FAR) & (drops < NEGLIGIBLE)])
            or self._confirmed(readings[beyond], departures[beyond], zones[beyond])
            or self._cut_off(readings, zones)
        )
        core = zones == Zone.CORE
        self._core += (readings.trusted & ~beyond)[core].tolist()
        self.largest_gap = departures[core & readings.trusted & ~beyond].max(
            initial=self.largest_gap
        )
        return found

    def unequal(self, readings: Readings) -> Mismatch | None:
        """The cells that were not solved for must come out the same too."""
        if not len(readings.points):
            return None
        target = self._bridge.target
        ours, theirs = readings.values, target.values(readings.images)
        unequal = differing_cells(ours, theirs, self._anchor.values)
        if not unequal.any():
            return None
        variables = np.unique(target.variables[unequal.any(axis=0)]).tolist()
        if not target.side.outline.knows_support and any(
            target.names[at] in target.given for at in variables
        ):
            raise Unable(f"the constraints on the parameters of {target.side.name} cannot be told")
        return Mismatch("formula", self._bridges, readings.points[unequal.any(axis=1)], variables)

    def _confirmed(self, suspects: Readings, departures: Array, zones: Array) -> Mismatch | None:
        """A real gap varies smoothly. One from rounding, in our code or the user's, does not."""
        discrete, anchor = self._view.side.discrete, self._anchor.points[0]
        order = np.lexsort([np.where(zones == Zone.CORE, -departures, departures), zones])
        for at in [*order[: CONFIRMATIONS - 1], *order[CONFIRMATIONS - 1 :][-1:]]:
            point, shares = suspects.points[at], np.linspace(0, 0.1, 9)
            line = self._bridge.read(point + np.outer(shares, ~discrete * (anchor - point)))
            gaps = self._bridge.gaps(line)
            if not line.finite.all():
                continue
            gaps -= gaps[0]
            roughness = np.abs(gaps - np.polyval(np.polyfit(shares, gaps, 3), shares)).max()
            if departures[at] > ROUGHNESS * roughness:
                others = self._points[self._zones == Zone.CORE][:FIRST_LOOK]
                return Mismatch(
                    "terms", self._bridges, np.vstack([point, anchor, others]), gap=departures[at]
                )
        return None

    def _cut_off(self, readings: Readings, zones: Array) -> Mismatch | None:
        # Far out, a density of zero is underflow, but a declared bound is still a bound.
        suspects = readings.excluded & ((zones < Zone.FAR) | (readings.reach != Reach.FOUND))
        suspects &= np.isfinite(readings.values[:, np.isfinite(self._anchor.values[0])]).all(axis=1)
        for at in np.flatnonzero(suspects).tolist():
            if edge := real_edge(self._bridge, self._anchor, readings[[at]]):
                return Mismatch("support", self._bridges, np.stack([edge.outside, edge.inside]))
            likely = self._anchor.own[0] - readings.own[at] < LIKELY
            if zones[at] == Zone.CORE or (likely and readings.reach[at] == Reach.LOST):
                names = self._view.side.name, self._bridge.target.side.name
                self._doubt = "some likely points of {} could not be found in {}".format(*names)
        return None


def differing_cells(ours: Array, theirs: Array, usual: Array) -> Array:
    largest = np.nan_to_num(np.abs(ours), posinf=0).max(axis=1, keepdims=True)
    return np.asarray(
        np.abs(ours - theirs) > 1e-7 * (np.abs(ours) + np.abs(usual)) + 1e-10 * largest
    )


def _anchors(bridges: tuple[Bridge, Bridge]) -> tuple[Readings, Readings] | None:
    """For each side, a point that both can evaluate well. None if there is no such point."""

    def first_good(bridge: Bridge, points: Array) -> Readings | None:
        usable = None
        for point in points:
            readings = bridge.read(point[None])
            if readings.trusted[0] and readings.error[0] < 1e-6:
                return readings
            usable = usable or (readings if readings.finite[0] else None)
        return usable

    first, second = (first_good(bridge, centres(bridge.source.side)) for bridge in bridges)
    if first and not second:
        second = first_good(bridges[1], first.images)
    elif second and not first:
        first = first_good(bridges[0], second.images)
    return (first, second) if first and second else None


def _disjoint(bridges: tuple[Bridge, Bridge]) -> Mismatch:
    readings = [bridge.read(centres(bridge.source.side)) for bridge in bridges]
    for bridge, found in zip(bridges, readings, strict=True):
        if np.isnan(found.other).all():
            raise bridge.target.side.broken(f"at the points of {bridge.source.side.name}")
    for pair, found in zip((bridges, bridges[::-1]), readings, strict=True):
        # A wrong formula may leave the way back singular.
        sound = found[found.trusted]
        if len(sound.points) and (mismatch := Inspection(pair, sound[:1]).unequal(sound)):
            return mismatch
        if (found.reach == Reach.OUTSIDE).all() and pair[0].target.side.outline.knows_support:
            return Mismatch("support", pair, found.points[:1])
    raise Unable("no point was found at which both can be evaluated")


def _constrained(bridges: tuple[Bridge, Bridge]) -> Mismatch:
    """The variables have fewer degrees of freedom on one side, such as by summing to zero."""
    free, tied = sorted((bridge.source for bridge in bridges), key=lambda view: -len(view.rows))
    for view in free, tied:
        if not view.side.outline.knows_support:
            raise Unable(
                f"{view.side.name} has other degrees of freedom, and declares no constraint"
            )

    def tie_in(variables: list[int]) -> bool:
        return _rank(free, variables) != _rank(tied, variables)

    ordered = bridges if bridges[0].source is free else bridges[::-1]
    every = list(range(len(free.names)))
    if within := [at for at in every if tie_in([at])]:
        return Mismatch("constraint", ordered, variables=within)
    among = [at for at in every if not tie_in(every[:at] + every[at + 1 :])] or every
    derived = [at for at in among if all(v.names[at] not in v.given for v in (free, tied))]
    return Mismatch("formula" if derived else "constraint", ordered, variables=derived or among)


def _rank(view: View, variables: list[int]) -> int:
    block = view.jacobian.tocsr()[np.flatnonzero(np.isin(view.variables, variables))]
    return pivots(block[:, np.unique(block.indices)].toarray())[1] if block.nnz else 0
