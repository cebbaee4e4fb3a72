"""A chart whose Jacobian comes from central differences, each with a step of its own."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from harness.checks.density.chart import EPS, Chart, Linearised
from harness.checks.density.sparsity import Function, colours_of, in_batches
from harness.core.draws import Array

STEP = 1e-5  # before it is adapted
GOOD_ENOUGH = 1e-9


class Differenced(Chart):
    def __init__(self, function: Function, columns: Array, pattern: sparse.csc_array) -> None:
        super().__init__(function, columns)
        self._colours = colours_of(pattern)
        self._rows, self._owners = pattern.nonzero()
        self._count = self._colours.max(initial=-1) + 1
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
