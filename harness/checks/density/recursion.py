"""A chart for a recursion, such as a random walk built from its increments.

Each cell depends on all the coordinates before it, so the Jacobian costs an evaluation for each.
But each coordinate follows from a few cells. That sparse inverse can be fitted, row by row, to a
handful of moves of all coordinates at once.
"""

from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from harness.checks.density.chart import Chart, Linearised
from harness.checks.density.sparsity import Function
from harness.core.draws import Array

COSTLY = 100  # cells in one row of the Jacobian, from which its inverse is worth a look
MAX_NEIGHBOURS = 16
SPARE_MOVES = 4  # beyond the fewest that determine a row. The last only tests the fit
STEP = 1e-3  # of fourth-order differences
ACCURATE = 1e-6


def recursion_chart(
    function: Function, columns: Array, jacobian: sparse.csr_array, base: Array
) -> Chart | None:
    """If the Jacobian at `base` is dense, and its inverse sparse."""
    if jacobian.nnz <= COSTLY * len(columns):
        return None
    dense = jacobian.toarray()
    with suppress(np.linalg.LinAlgError):
        weights = np.abs(np.linalg.inv(dense)) * np.abs(dense).max(axis=1)
        needed = weights > 1e-6 * weights.max(axis=1, keepdims=True)
        if 0 < needed.sum(axis=1).max() <= MAX_NEIGHBOURS:
            chart = Recursion(function, columns, needed)
            return chart if chart.linearise(base[None]).error[0] < ACCURATE else None
    return None


class Recursion(Chart):
    def __init__(self, function: Function, columns: Array, needed: Array) -> None:
        """`needed` marks the cells that each coordinate follows from."""
        super().__init__(function, columns)
        width = needed.sum(axis=1).max()
        self._cells = np.argsort(~needed, axis=1, kind="stable")[:, :width]
        self._used = np.take_along_axis(needed, self._cells, axis=1)
        self._directions = np.random.default_rng(0).uniform(-1, 1, (width + SPARE_MOVES, self.size))

    def linearise(self, points: Array, targets: Array | None = None) -> Linearised:
        found = Linearised(
            *(np.full((len(points), *shape), np.nan) for shape in ((), (), (self.size,)))
        )
        wanted = np.zeros_like(found.step) if targets is None else targets - self._function(points)
        for at, point in enumerate(points):
            steps = STEP * np.maximum(np.abs(point[self._columns]), 1)
            moves = self._directions * steps
            rises = self._rises(point, moves)
            with suppress(RuntimeError, np.linalg.LinAlgError):  # singular, or not finite
                inverse = self._inverse(moves[:-1], rises[:-1])
                found.log_determinant[at] = -np.log(np.abs(splu(inverse).U.diagonal())).sum()
                found.error[at] = (np.abs(inverse @ rises[-1] - moves[-1]) / steps).sum()
                found.step[at] = inverse @ wanted[at]
        return found

    def _rises(self, point: Array, moves: Array) -> Array:
        """The Jacobian times each move."""
        moved = np.tile(point, (4, len(moves), 1))
        moved[..., self._columns] += np.multiply.outer([1, -1, 2, -2], moves)
        found = self._function(moved.reshape(-1, len(point))).reshape(4, len(moves), -1)
        return np.asarray((8 * (found[0] - found[1]) - (found[2] - found[3])) / 12)

    def _inverse(self, moves: Array, rises: Array) -> sparse.csc_array:
        systems = np.moveaxis(rises[:, self._cells] * self._used, 0, 1)
        scales = np.abs(systems).max(axis=1, keepdims=True) + 1e-300
        entries = (np.linalg.pinv(systems / scales) @ moves.T[..., None])[..., 0] / scales[:, 0]
        places = np.nonzero(self._used)[0], self._cells[self._used]
        return sparse.csc_array((entries[self._used], places), (self.size,) * 2)
