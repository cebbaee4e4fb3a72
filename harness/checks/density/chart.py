"""The map from a side's coordinates to as many of its variables' cells: its Jacobian and inverse.

SciPy's solvers take one point at a time, and each evaluation here is a trip to another process.
So Newton's method is run on all points together.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from harness.checks.density.sparsity import Function, colours_of, in_batches
from harness.core.draws import Array

EPS = np.finfo(float).eps
STEP = 1e-5  # of central differences, before it is adapted
GOOD_ENOUGH = 1e-9
RANK_TOLERANCE = 1e-6
ITERATIONS = 50
LONGEST_STRIDE = 3  # on a stretched scale
FURTHEST = 45


@dataclass(frozen=True)
class Linearised:
    """For each point. All are NaN where the Jacobian is singular."""

    log_determinant: Array
    error: Array  # of that
    step: Array  # Newton's, towards the target


class Chart:
    def __init__(self, function: Function, columns: Array, pattern: sparse.csc_array) -> None:
        """`function` gives an output for each of the coordinates in `columns`."""
        self._function, self._columns = function, columns
        self._colours = colours_of(pattern)
        self._rows, self._owners = pattern.nonzero()
        self.size, self._count = len(columns), self._colours.max(initial=-1) + 1
        self._dense = self.size <= 100 or pattern.nnz > self.size**2 / 10
        self._growth = np.ones(self.size)  # of each coordinate's step, as last adapted

    def linearise(self, points: Array, targets: Array | None = None) -> Linearised:
        found = Linearised(
            np.zeros(len(points)), np.zeros(len(points)), points[:, self._columns] * 0
        )
        width = 2 * self._count * (points.shape[1] + self.size) + self._dense * self.size**2
        for batch in in_batches(len(points) * bool(self.size), width):
            at, here = points[batch], self._function(points[batch])
            entries, steps, rounding = self._adapted(at, here)
            # The Jacobian should predict a move that it was not built from.
            shares = np.random.default_rng(0).uniform(0.5, 1.5, self.size) * (-1) ** self._colours
            move = np.zeros_like(at)
            move[:, self._columns] = shares * steps
            rise = (self._function(at + move) - self._function(at - move)) / 2
            wanted = np.zeros_like(here) if targets is None else targets[batch] - here
            log_determinant, solved = self._solve(entries, np.stack([rise, wanted], axis=2))
            found.log_determinant[batch], found.step[batch] = log_determinant, solved[..., 1]
            found.error[batch] = np.abs(solved[..., 0] / steps - shares).sum(axis=1) + rounding
        return found

    def invert(self, points: Array, targets: Array, stretched: Array) -> Array:
        """Starting from `points`, those that give the targets. NaN where none is found."""
        points, solved = points.copy(), np.zeros(len(points), bool)
        active, stretched = np.arange(len(points)), stretched[self._columns]
        for _ in range(ITERATIONS):
            residual = targets[active] - self._function(points[active])
            exact = (np.abs(residual) <= 4 * EPS * np.abs(targets[active])).all(axis=1)
            solved[active[exact]] = True
            active, residual = active[~exact], residual[~exact]
            if not len(active):
                break
            step = self.linearise(points[active], targets[active]).step
            step = np.where(stretched, np.clip(step, -LONGEST_STRIDE, LONGEST_STRIDE), step)
            free = points[active][:, self._columns]
            # Newton's method doubles the digits, so after a step this small none are missing.
            done = (np.abs(step) <= 1e-9 * np.maximum(np.abs(free), 1e-3)).all(axis=1)
            shares = self._shares(points[active], step, targets[active], residual, done)
            points[np.ix_(active, self._columns)] += np.nan_to_num(shares[:, None] * step)
            stalled = (shares == 0) & (
                np.abs(residual) <= 1e-12 * np.abs(targets[active]).max(axis=1, keepdims=True)
            ).all(axis=1)
            solved[active[done | stalled]] = True
            lost = (shares == 0) | (stretched * np.abs(free) > FURTHEST).any(axis=1)
            active = active[~done & ~lost]
        return np.where(solved[:, None], points, np.nan)

    def _shares(
        self, points: Array, step: Array, targets: Array, residual: Array, done: Array
    ) -> Array:
        """How much of each step brings its point nearer: 0 if none does."""
        scale = np.abs(residual) + np.abs(targets) + np.finfo(float).tiny
        before = np.linalg.norm(residual / scale, axis=1)
        shares, trying = done * 1.0, np.flatnonzero(~done & np.isfinite(step).all(axis=1))
        for share in 4.0 ** -np.arange(10):
            if len(trying):
                moved = points[trying]
                moved[:, self._columns] += share * step[trying]
                after = (targets[trying] - self._function(moved)) / scale[trying]
                better = np.linalg.norm(after, axis=1) < before[trying]
                shares[trying[better]], trying = share, trying[~better]
        return shares

    def _adapted(self, points: Array, here: Array) -> tuple[Array, Array, Array]:
        """The Jacobian's entries, at steps that balance rounding against curvature."""
        usual = STEP * np.maximum(np.abs(points[:, self._columns]), 1)
        steps = usual * self._growth
        entries, rounding = np.empty((len(points), len(self._rows))), np.empty(len(points))
        again = np.arange(len(points))
        for last in (False, False, True):
            entries[again], noise, bend = self._differences(
                points[again], here[again], steps[again]
            )
            rounding[again] = np.linalg.norm(noise, axis=1)
            factor = np.nan_to_num((noise / bend**2) ** (1 / 3), nan=1e-3).clip(1e-3, 1e3)
            poor = ~(np.maximum(noise, bend**2) < GOOD_ENOUGH) & (np.abs(np.log10(factor)) > 0.7)
            steps[again] *= np.where(poor & (not last), factor, 1)
            if not len(again := again[poor.any(axis=1)]):
                break
        if self._count > 100:  # a costly Jacobian is worth a guess at its steps
            self._growth = (steps / usual)[0].clip(1e-2, 1e3)
        return entries, steps, rounding

    def _differences(self, points: Array, here: Array, steps: Array) -> tuple[Array, Array, Array]:
        """The entries, and for each column the relative size of its rounding and its curvature."""
        moves = np.zeros((len(points), self._count, points.shape[1]))
        free = points[:, self._columns]
        moves[:, self._colours, self._columns] = exact = (free + steps) - free
        cells = slice(None), self._colours[self._owners], self._rows
        above, below = (
            self._function(moved.reshape(-1, points.shape[1])).reshape(*moves.shape[:2], -1)[cells]
            for moved in (points[:, None] + moves, points[:, None] - moves)
        )
        middle, rise = here[:, self._rows], np.abs(above - below)

        def totals(by: Array, entries: Array) -> Array:
            slots = by + self.size * np.arange(len(points))[:, None]
            return np.bincount(slots.ravel(), entries.ravel(), steps.size).reshape(steps.shape)

        weights = 1 / np.fmax(totals(self._rows, rise), EPS * np.abs(here) + 1e-300)[:, self._rows]
        size = totals(self._owners, weights * rise) + 1e-300
        noise = totals(self._owners, weights * EPS * (np.abs(middle) + rise)) / size
        bend = totals(self._owners, weights * np.abs(above + below - 2 * middle)) / size
        return (above - below) / (2 * exact[:, self._owners]), noise, bend

    def _solve(self, entries: Array, right: Array) -> tuple[Array, Array]:
        log_determinant, solved = np.full(len(entries), np.nan), np.full_like(right, np.nan)
        finite = np.flatnonzero(np.isfinite(entries).all(axis=1))
        if self._dense:
            matrices = np.zeros((len(finite), self.size, self.size))
            matrices[:, self._rows, self._owners] = entries[finite]
            found = np.linalg.slogdet(matrices).logabsdet
            regular = np.isfinite(found)
            log_determinant[finite[regular]] = found[regular]
            solved[finite[regular]] = np.linalg.solve(matrices[regular], right[finite[regular]])
            return log_determinant, solved
        for at in finite:
            matrix = sparse.csc_array((entries[at], (self._rows, self._owners)), (self.size,) * 2)
            try:
                factors = splu(matrix)
            except RuntimeError:  # singular
                continue
            log_determinant[at] = np.log(np.abs(factors.U.diagonal())).sum()
            solved[at] = factors.solve(right[at])
        return log_determinant, solved


def independent_rows(jacobian: sparse.csc_array, tiers: list[Array]) -> Array | None:
    """A row for each column, from the earliest tiers that serve. None if the rank falls short."""
    by_row, chosen = jacobian.tocsr(), []
    unsettled = np.ones(jacobian.shape[1], bool)
    for tier in tiers:
        # Most rows have one unsettled column, in turn. Only what is left needs a factorisation.
        block = sparse.csc_array(by_row[tier])
        counts = block.astype(bool) @ unsettled.astype(int)
        while len(single := np.flatnonzero(counts == 1)):
            for row in tier[single]:
                columns = by_row.indices[by_row.indptr[row] : by_row.indptr[row + 1]]
                for column in columns[unsettled[columns]]:
                    chosen.append(row)
                    unsettled[column] = False
                    counts[block.indices[block.indptr[column] : block.indptr[column + 1]]] -= 1
        rows = tier[counts > 0]
        touched = np.flatnonzero(unsettled & (abs(by_row[rows]).sum(axis=0) > 0))
        if len(touched):
            order, rank = pivots(by_row[rows][:, touched].toarray())
            if rank < len(touched):
                return None
            chosen += list(rows[order[:rank]])
            unsettled[touched] = False
    return None if unsettled.any() else np.array(sorted(chosen), int)


def pivots(matrix: Array) -> tuple[Array, int]:
    """Its rows, the most independent first, and its rank."""
    for axis in (1, 0):
        matrix = matrix / np.fmax(np.abs(matrix).max(axis=axis, keepdims=True), 1e-300)
    triangle, order = linalg.qr(matrix.T, mode="r", pivoting=True)
    return order, int((np.abs(np.diag(triangle)) > RANK_TOLERANCE).sum())
