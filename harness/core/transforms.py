"""Unconstrained coordinates for engines that have none of their own.

Every array has a row for each point. A density on a constrained shape is taken over its free
cells: all but the last of a simplex, and one triangle of a matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Protocol

import numpy as np

from harness.core.draws import Array


class Transform(Protocol):
    @property
    def cells(self) -> Array:
        """The positions of the values that it sets."""

    @property
    def size(self) -> int:
        """The number of its coordinates."""

    def forward(self, free: Array) -> tuple[Array, Array]:
        """The values, and the log Jacobian as a term for each coordinate."""

    def backward(self, values: Array) -> Array:
        """Not finite outside the bounds."""


@dataclass(frozen=True)
class Bounded:
    cells: Array
    lower: Array | float = -np.inf
    upper: Array | float = np.inf

    @property
    def size(self) -> int:
        return len(self.cells)

    def forward(self, free: Array) -> tuple[Array, Array]:
        span, log_share = self.upper - self.lower, -np.logaddexp(0, -free)
        ways = [self.lower + span * np.exp(log_share), self.lower + np.exp(free)]
        values = self._select([*ways, self.upper - np.exp(free)], free)
        return values, self._select([2 * log_share - free, free, free], 0)

    def backward(self, values: Array) -> Array:
        above, below = np.log(values - self.lower), np.log(self.upper - values)
        return self._select([above - below, above, below], values)

    def _select(self, ways: list[Array], unbounded: Array | float) -> Array:
        low, high = np.isfinite(self.lower), np.isfinite(self.upper)
        return np.select([low & high, low, high], ways, unbounded)


@dataclass(frozen=True)
class Simplex:
    cells: Array

    @property
    def size(self) -> int:
        return len(self.cells) - 1

    def forward(self, free: Array) -> tuple[Array, Array]:
        logs = np.pad(free, ((0, 0), (0, 1)))
        logs = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)
        return np.exp(logs), logs[:, :-1] + logs[:, -1:] / self.size

    def backward(self, values: Array) -> Array:
        return np.asarray(np.log(values[:, :-1]) - np.log(values[:, -1:]))


class ZeroSum(Simplex):
    def forward(self, free: Array) -> tuple[Array, Array]:
        return np.column_stack([free, -free.sum(axis=1)]), np.zeros_like(free)

    def backward(self, values: Array) -> Array:
        return values[:, :-1]


@dataclass(frozen=True)
class Covariance:
    cells: Array

    @property
    def order(self) -> int:
        return isqrt(len(self.cells))

    @property
    def size(self) -> int:
        return self.order * (self.order + 1) // 2

    def forward(self, free: Array) -> tuple[Array, Array]:
        rows, columns = np.tril_indices(self.order)
        factor = np.zeros((len(free), self.order, self.order))
        factor[:, rows, columns] = np.where(rows == columns, np.exp(free), free)
        powers = (rows == columns) * (self.order - rows + 1)
        return (factor @ factor.mT).reshape(len(free), -1), powers * free

    def backward(self, values: Array) -> Array:
        matrices = np.nan_to_num(values).reshape(-1, self.order, self.order)
        sizes = np.linalg.eigvalsh(matrices)
        definite = sizes[:, 0] > 1e-14 * sizes[:, -1]
        factor = np.full_like(matrices, np.nan)
        factor[definite] = np.linalg.cholesky(matrices[definite])
        rows, columns = np.tril_indices(self.order)
        return np.where(rows == columns, np.log(factor[:, rows, columns]), factor[:, rows, columns])


class CorrelationFactor(Covariance):
    """Its cells are those of a lower triangle whose rows have length 1, row by row."""

    @property
    def size(self) -> int:
        return self.order * (self.order - 1) // 2

    def forward(self, free: Array) -> tuple[Array, Array]:
        rows, columns = np.tril_indices(self.order, -1)
        factor = np.tile(np.eye(self.order), (len(free), 1, 1))
        factor[:, rows, columns] = free
        lengths = np.linalg.norm(factor, axis=2)
        values = (factor / lengths[..., None]).reshape(len(free), -1)
        return values, -(rows + 2) / rows * np.log(lengths[:, rows])

    def backward(self, values: Array) -> Array:
        rows, columns = np.tril_indices(self.order, -1)
        factor = values.reshape(-1, self.order, self.order)
        return np.asarray(factor[:, rows, columns] / factor[:, rows, rows])


@dataclass(frozen=True)
class Coordinates:
    """Transforms side by side, over a flat vector of values."""

    transforms: Sequence[Transform]
    fixed: Array  # the vector, for the cells that no transform sets

    @property
    def cells(self) -> Array:
        """For each coordinate, a cell that it sets."""
        return np.concatenate([[], *(t.cells[: t.size] for t in self.transforms)]).astype(int)

    def forward(self, points: Array) -> tuple[Array, Array]:
        values, jacobian = np.tile(self.fixed, (len(points), 1)), np.empty_like(points)
        start = 0
        for each in self.transforms:
            span = slice(start, start := start + each.size)
            values[:, each.cells], jacobian[:, span] = each.forward(points[:, span])
        return values, jacobian

    def backward(self, values: Array) -> Array:
        parts = [each.backward(values[:, each.cells]) for each in self.transforms]
        return np.concatenate([values[:, :0], *parts], axis=1)


@dataclass(frozen=True)
class Packing:
    """Named arrays as one flat vector, in R's and Stan's order: the first index runs fastest."""

    shapes: dict[str, tuple[int, ...]]

    @property
    def names(self) -> Array:
        """Of each cell's variable."""
        return np.repeat(list(self.shapes), [int(np.prod(s)) for s in self.shapes.values()])

    def pack(self, values: dict[str, Array]) -> Array:
        rows = [values[name] for name in self.shapes]
        return np.hstack([each.reshape(len(each), -1, order="F") for each in rows], dtype=float)

    def unpack(self, flat: Array) -> dict[str, Array]:
        ends = np.cumsum([int(np.prod(shape)) for shape in self.shapes.values()])
        parts = zip(self.shapes.items(), np.split(flat, ends[:-1], axis=1), strict=False)
        return {name: part.reshape(len(flat), *shape, order="F") for (name, shape), part in parts}
