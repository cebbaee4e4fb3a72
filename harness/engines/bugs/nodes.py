"""Unconstrained coordinates for the nodes of a BUGS model."""

from collections.abc import Callable, Iterator

import numpy as np

from harness.core.draws import Array
from harness.core.transforms import (
    Bounded,
    CorrelationFactor,
    Covariance,
    Simplex,
    Transform,
    ZeroSum,
)

SHAPED: dict[str, Callable[[Array], Transform]] = {
    "simplex": Simplex,
    "zero sum": ZeroSum,
    "covariance": Covariance,
    "correlation": CorrelationFactor,
}


def node_transforms(
    cell_nodes: Array, nodes: Array, kinds: Array, bounds: Array
) -> Iterator[Transform]:
    """Each free node is `real`, `discrete` or a kind in `SHAPED`, and has a column of bounds."""
    for node, kind in zip(nodes, kinds, strict=True):
        if kind in SHAPED and (cells := np.flatnonzero(cell_nodes == node)).size:
            yield SHAPED[kind](cells)
    plain = {node: at for at, node in enumerate(nodes) if kinds[at] not in SHAPED}
    cells = np.flatnonzero(np.isin(cell_nodes, list(plain)))
    at = [plain[node] for node in cell_nodes[cells]]
    yield Bounded(cells, *np.where(kinds[at] == "real", bounds[:, at], [[-np.inf], [np.inf]]))
