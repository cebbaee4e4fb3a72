"""The map from a side's coordinates to as many of its variables' cells, and its inverse.

SciPy's solvers take one point at a time, and each evaluation here is a trip to another process.
So Newton's method is run on all points together.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from harness.checks.density.sparsity import Function
from harness.core.draws import Array

EPS = np.finfo(float).eps
ITERATIONS = 50
LONGEST_STRIDE = 3  # on a stretched scale
FURTHEST = 45


@dataclass(frozen=True)
class Linearised:
    """For each point. All are NaN where the Jacobian is singular."""

    log_determinant: Array
    error: Array  # of that
    step: Array  # Newton's, towards the target


class Chart(ABC):
    def __init__(self, function: Function, columns: Array) -> None:
        """`function` gives an output for each of the coordinates in `columns`."""
        self._function, self._columns, self.size = function, columns, len(columns)

    @abstractmethod
    def linearise(self, points: Array, targets: Array | None = None) -> Linearised: ...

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
