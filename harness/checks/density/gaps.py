"""The difference of two log densities, at points of either side."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import permutations, product
from math import factorial, prod
from typing import NamedTuple

import numpy as np

from harness.checks.density.side import Unable
from harness.checks.density.view import Reach, View
from harness.core.draws import Array

# Rounding in a sum of many terms: as an absolute error, relative to the sum, and relative to how
# far the sum has moved.
ABSOLUTE = 1e-7
RELATIVE = 1e-11
MOVED = 1e-9
SAFETY = 10  # times our own numerical error, which a gap must pass
TRUSTED = 1e-4  # the numerical error, past which a point shows no match
MAX_RELABELLINGS = 24
APPROACH = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8)  # shares of the way


@dataclass(frozen=True)
class Readings:
    """A row for each point of one side."""

    points: Array
    values: Array  # of the cells
    images: Array  # the other side's points
    reach: Array
    own: Array  # log densities
    other: Array
    error: Array

    def __getitem__(self, rows: Array | slice | list[int]) -> "Readings":
        return Readings(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def finite(self) -> Array:
        return np.asarray(np.isfinite(self.own + self.other + self.error))

    @property
    def trusted(self) -> Array:
        return self.finite & (self.error < TRUSTED)

    @property
    def excluded(self) -> Array:
        """Possible on its own side, and not found to be on the other."""
        return np.asarray(np.isfinite(self.own) & (self.other == -np.inf))


@dataclass(frozen=True)
class Bridge:
    """From one view to another of the same cells."""

    source: View
    target: View
    orders: Sequence[Array]  # of the cells, under each relabelling
    hint: Array  # a point of the target, from which to solve
    sign: int  # makes gaps in both directions the first side's less the second's

    @property
    def natural(self) -> bool:
        """With the same parameters on both sides, no Jacobian is needed."""
        views = self.source, self.target
        plain = all(v.direct and not v.hidden.any() and v.side.outline.natural for v in views)
        ours, theirs = (view.cells_of(view.given) for view in views)
        return plain and np.array_equal(ours, theirs) and len({len(v.columns) for v in views}) == 1

    def read_from(self, anchor: Array, points: Array) -> Readings:
        """A point that the solver misses in one leap is approached from the anchor in steps."""
        found = self.read(points)
        if len(self.orders) > 1 or not (lost := found.reach == Reach.LOST).any():
            return found
        hints = np.where(lost[:, None], self.hint, found.images)
        for share in APPROACH:
            nearer = np.where(self.source.side.discrete, points, anchor + share * (points - anchor))
            step = self.target.locate(self.source.values(nearer[lost]), hints[lost])
            arrived = step.reach == Reach.FOUND
            lost[lost] = arrived
            hints[lost] = step.points[arrived]
            if not lost.any():
                return found
        return self.read(points, hints)

    def read(self, points: Array, hints: Array | None = None) -> Readings:
        """A density is summed over the relabellings. The one that the target favours is shown."""
        rows = None if self.natural else self.target.rows
        values = self.source.values(points)
        hints = np.tile(self.hint, (len(points), 1)) if hints is None else hints
        own = [Reading(points, np.zeros(len(points)), *self.source.log_density(points, rows))]
        own += [_read(self.source, values[:, order], points, rows) for order in self.orders[1:]]
        other = [_read(self.target, values[:, order], hints, rows) for order in self.orders]
        best = np.argmax([each.density for each in other], axis=0), np.arange(len(points))
        return Readings(
            points,
            np.take_along_axis(values, np.array(self.orders)[best[0]], axis=1),
            np.array([each.points for each in other])[best],
            np.array([each.reach for each in other])[best],
            np.logaddexp.reduce([each.density for each in own]),
            np.logaddexp.reduce([each.density for each in other]),
            np.max([each.error for each in own], 0) + np.max([each.error for each in other], 0),
        )

    def gaps(self, readings: Readings) -> Array:
        return np.asarray(self.sign * (readings.own - readings.other))

    def reversed(self, hint: Array) -> "Bridge":
        return replace(self, source=self.target, target=self.source, hint=hint, sign=-self.sign)


class Reading(NamedTuple):
    points: Array
    reach: Array
    density: Array
    error: Array


def _read(view: View, values: Array, hints: Array, rows: Array | None) -> Reading:
    located = view.locate(values, hints)
    density = np.full(len(values), -np.inf)
    error = np.where(located.reach == Reach.LOST, np.inf, 0.0)
    if (found := located.reach == Reach.FOUND).any():
        density[found], error[found] = view.log_density(located.points[found], rows)
    return Reading(located.points, located.reach, density, error)


def allowance(readings: Readings, base: Readings) -> Array:
    """How far each gap may be from the base's, for numerical reasons alone."""
    size = sum(np.abs(each.own) + np.abs(each.other) for each in (readings, base))
    moved = np.abs(readings.own - base.own)
    return np.asarray(
        ABSOLUTE + RELATIVE * size + MOVED * moved + SAFETY * (readings.error + base.error)
    )


def relabellings(view: View, groups: Sequence[Sequence[int]]) -> list[Array]:
    """The cells in every order of the components. A group holds positions among the variables."""
    shapes = [view.side.outline.shapes[name] for name in view.names]
    sizes = [{shapes[at][:1] for at in group} for group in groups]
    if any(len(each) > 1 or () in each for each in sizes):
        raise Unable("the exchangeable variables do not have first axes of one length")
    counts = [min(each)[0] for each in sizes]
    if prod(map(factorial, counts)) > MAX_RELABELLINGS:
        raise Unable(f"there are more than {MAX_RELABELLINGS} ways to relabel the components")
    orders = []
    for choice in product(*(permutations(range(count)) for count in counts)):
        order = np.arange(len(view.variables))
        for group, labels in zip(groups, choice, strict=True):
            for at in group:
                cells = np.flatnonzero(view.variables == at)
                order[cells] = cells.reshape(len(labels), -1)[list(labels)].ravel()
        orders.append(order)
    return orders
