"""A side's density of some of its variables alone: the rest is dropped or integrated out."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy import sparse

from harness.checks.density.chart import Chart
from harness.checks.density.differences import Differenced
from harness.checks.density.integration import Integral
from harness.checks.density.rank import independent_rows
from harness.checks.density.recursion import recursion_chart
from harness.checks.density.side import Side, Unable
from harness.checks.density.sparsity import changes, pattern_of
from harness.checks.density.survey import centres
from harness.core.draws import Array
from harness.core.errors import listing
from harness.engines.protocol import JACOBIAN

MAX_SOLVED = 5000  # coordinates


class Reach(IntEnum):
    FOUND = 0
    OUTSIDE = 1  # of a declared bound
    LOST = 2  # by our solver


@dataclass(frozen=True)
class Located:
    points: Array
    reach: Array


def view_of(side: Side, names: list[str]) -> "View":
    found: View = side.memo.get(tuple(names)) or side.memo.setdefault(
        tuple(names), View(side, names)
    )
    return found


class View:
    """Its cells are the elements of its variables, side by side."""

    def __init__(self, side: Side, names: list[str]) -> None:
        self.side, self.names = side, names
        self.variables: Array = np.repeat(np.arange(len(names)), [side.width(n) for n in names])
        self.given = [name for name in names if name in side.parameters]
        relevant, self.terms = side.relevant(names)
        self._bases = np.vstack([centres(side)[0], side.outline.starts[-1]])
        given = np.isin(side.outline.owners, self.given)
        self.kept: Array = given | self._moving(relevant & ~given)
        self.hidden: Array = relevant & ~self.kept
        self.direct = not (self.kept & ~given).any()  # no solving is needed to reach a value
        self.columns = np.flatnonzero(self.kept & ~side.discrete)
        self._charts: dict[bytes, Chart] = {}
        if (stray := self.kept & ~given & side.discrete).any():
            raise Unable(
                f"in {side.name}, the discrete {self.owners(stray)} is not among the variables"
            )

    def owners(self, coordinates: Array) -> str:
        return listing(self.side.owners_of(coordinates), 6)

    def values(self, points: Array) -> Array:
        return self.side.values(points, self.names)

    def cells_of(self, names: list[str]) -> Array:
        return np.isin(self.variables, [self.names.index(name) for name in names])

    def locate(self, values: Array, hints: Array) -> Located:
        """Points that give these values in the cells that determine them."""
        points, reach = hints.copy(), np.full(len(values), Reach.FOUND)
        if self.given:
            given = {name: values[:, self.cells_of([name])] for name in self.given}
            moved = self.side.moved(hints, given)
            inside = np.isfinite(moved).all(axis=1) & self._are_allowed(moved)
            points[inside] = moved[inside]
            reach[~inside] = Reach.OUTSIDE if self._bounds_are_fixed else Reach.FOUND
        if not self.direct and len(at := np.flatnonzero(reach == Reach.FOUND)):
            targets = values[at][:, self.rows]
            solved = self.chart(self.rows).invert(points[at], targets, self.side.stretched)
            lost = np.isnan(solved).any(axis=1)
            points[at[~lost]], reach[at[lost]] = solved[~lost], Reach.LOST
        return Located(points, reach)

    def log_density(self, points: Array, rows: Array | None) -> tuple[Array, Array]:
        """Over the cells in `rows`, or else over its parameters. Also a bound on the error."""
        if rows is None:
            statements = self.side.outline.term_statements != JACOBIAN
            return self.side.total(points, self.terms & statements), np.zeros(len(points))
        linear = self.chart(rows).linearise(points)
        if self.hidden.any():
            total, error = self.integral(points)
        else:
            total, error = self.side.total(points, self.terms), np.zeros(len(points))
        singular = np.isnan(linear.log_determinant + linear.error + error)
        found = np.where(singular, total, total - linear.log_determinant)
        return found, np.where(singular, np.inf, error + linear.error)

    def chart(self, rows: Array) -> Chart:
        if rows.tobytes() not in self._charts:

            def cells(points: Array) -> Array:
                return self.values(points)[:, rows]

            self._charts[rows.tobytes()] = recursion_chart(
                cells, self.columns, self.jacobian.tocsr()[rows], self._bases[-1]
            ) or Differenced(cells, self.columns, sparse.csc_array(self._pattern[rows]))
        return self._charts[rows.tobytes()]

    @cached_property
    def integral(self) -> Integral:
        if not self.side.outline.knows_support:
            raise Unable(
                f"{self.side.name} declares no range to integrate {self.owners(self.hidden)} over"
            )
        return Integral(self.side, self.hidden, self.terms, self._bases)

    @cached_property
    def rows(self) -> Array:
        """Cells that determine the kept coordinates, and no more."""
        own = self.cells_of(self.given)
        found = independent_rows(self.jacobian, [np.flatnonzero(own), np.flatnonzero(~own)])
        if found is None:
            raise Unable(
                f"in {self.side.name}, the variables do not determine the parameters that they "
                f"are made from ({self.owners(self.kept)})"
            )
        return found

    @cached_property
    def jacobian(self) -> sparse.csc_array:
        """Rough, and at the start, which is far from any funnel."""
        if len(self.columns) > MAX_SOLVED:
            raise Unable(f"a change of variables is solved for {MAX_SOLVED:,} parameters at most")
        base = self._bases[-1]
        above, below = (
            changes(self.values, base, self.side.nudged(base, step), self.columns)
            for step in (1e-5, -1e-5)
        )
        found = sparse.csc_array(above - below)
        found.data = np.nan_to_num(found.data, posinf=0, neginf=0)
        found.eliminate_zeros()
        return found

    def require_one_to_one(self, anchor: Array) -> None:
        """Solve from several starts. With a second solution, a match would prove nothing."""
        if self.direct:
            return
        free = self.kept & ~np.isin(self.side.outline.owners, self.given)
        rng = np.random.default_rng(0)
        costly = len(self.columns) > 500
        hints = anchor * np.vstack(
            [-np.ones(len(anchor)), rng.choice([-3, -1, 2], (1 if costly else 5, len(anchor)))]
        )
        hints = np.vstack([hints, anchor + rng.normal(0, 3, (0 if costly else 6, len(anchor)))])
        hints = np.where(free, hints, anchor)
        found = self.locate(np.tile(self.values(anchor[None]), (len(hints), 1)), hints)
        apart = np.abs(found.points - anchor) > 1e-4 * (1e-3 + np.abs(anchor))
        others = (found.reach == Reach.FOUND) & apart[:, self.columns].any(axis=1)
        if others.any() and np.isfinite(self.side.total(found.points[others], self.terms)).any():
            twice = self.owners(apart[others].any(axis=0) & free)
            raise Unable(f"in {self.side.name}, several values of {twice} give the same variables")

    @cached_property
    def _pattern(self) -> sparse.csr_array:
        base = self._bases[0]
        elsewhere = pattern_of(self.values, base, self.side.nudged(base[None], 1e-2), self.columns)
        pattern: sparse.csr_array = (self.jacobian.astype(bool) + elsewhere).tocsr()
        return pattern

    @cached_property
    def _bounds_are_fixed(self) -> bool:
        """Whether no other coordinate bears on the values of the parameters that are given."""
        others = ~np.isin(self.side.outline.owners, self.given)
        moved = np.where(others, self.side.nudged(self._bases, 0.1), self._bases)
        before, after = (self.side.values(each, self.given) for each in (self._bases, moved))
        return self.direct or np.array_equal(before, after, equal_nan=True)

    def _are_allowed(self, points: Array) -> Array:
        lowest, highest = self.side.outline.limits
        return np.asarray(~((points < lowest) | (points > highest))[:, self.kept].any(axis=1))

    def _moving(self, candidates: Array) -> Array:
        """Those of the coordinates that move some cell."""
        moving = np.zeros_like(candidates)
        for base in self._bases:
            for moved in self.side.shaken(base):
                for parameter in self.side.parameters:
                    block = candidates & ~moving & (self.side.outline.owners == parameter)
                    if not block.any():
                        continue
                    before, after = self.values(np.stack([base, np.where(block, moved, base)]))
                    if (np.abs(after - before) > 0).any():
                        found = pattern_of(self.values, base, moved[None], np.flatnonzero(block))
                        moving[block] = found.sum(axis=0) > 0
        return moving
