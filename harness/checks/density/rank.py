"""Which rows of a Jacobian determine its columns."""

import numpy as np
from scipy import linalg, sparse

from harness.core.draws import Array

RANK_TOLERANCE = 1e-6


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
