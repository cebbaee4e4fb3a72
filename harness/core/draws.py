"""One fit's draws, in the layout that every stage shares."""

from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Values = dict[str, Array]  # by variable
Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Draws:
    """Arrays shaped (chain, draw, *variable shape), with optional labels as in ArviZ.

    An axis without an entry in `coords` is positional, and is numbered from 1 in all output.
    `stats` holds sampler statistics shaped (chain, draw) under ArviZ's names, such as `diverging`.
    """

    values: dict[str, Array]
    stats: dict[str, Array] = field(default_factory=dict)
    dims: dict[str, list[str]] = field(default_factory=dict)
    coords: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def chains(self) -> int:
        return int(next(iter(self.values.values())).shape[0])

    @property
    def length(self) -> int:
        """Draws in each chain."""
        return int(next(iter(self.values.values())).shape[1])

    @property
    def shapes(self) -> Shapes:
        return {name: array.shape[2:] for name, array in self.values.items()}

    @property
    def size(self) -> int:
        """The number of scalars."""
        return sum(map(prod, self.shapes.values()))

    @property
    def divergences(self) -> int | None:
        return int(np.nansum(self.stats["diverging"])) if "diverging" in self.stats else None

    def thinned(self, step: int) -> "Draws":
        def thin(arrays: dict[str, Array]) -> dict[str, Array]:
            return {name: np.ascontiguousarray(array[:, ::step]) for name, array in arrays.items()}

        return Draws(thin(self.values), thin(self.stats), self.dims, self.coords)

    def take(self, scalars: Array) -> Array:
        """Copy the scalars at these positions into a float array shaped (scalar, chain, draw)."""
        block = np.zeros((len(scalars), self.chains, self.length))
        start = 0
        for array in self.values.values():
            shape = array.shape[2:] or (1,)
            inside = (scalars >= start) & (scalars < start + prod(shape))
            if inside.any():
                cells = np.moveaxis(array.reshape(*array.shape[:2], *shape), (0, 1), (-2, -1))
                block[inside] = cells[np.unravel_index(scalars[inside] - start, shape)]
            start += prod(shape)
        return block

    def batches(self, scalars: int) -> list[Array]:
        """Positions up to `scalars`, a few at a time so that work on them stays in CPU cache."""
        step = max(1, 2**17 // (self.chains * self.length))
        return np.split(np.arange(scalars), np.arange(step, scalars, step))
