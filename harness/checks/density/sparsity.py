"""Which outputs each coordinate moves, so that many coordinates can share one evaluation."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from harness.core.draws import Array

Function = Callable[[Array], Array]  # from rows of coordinates to rows of outputs

BATCH_VALUES = 2**22


def in_batches(count: int, width: int) -> Iterator[slice]:
    step = max(1, BATCH_VALUES // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def changes(function: Function, base: Array, moved: Array, columns: Array) -> sparse.csc_array:
    """Shaped (output, column): the change when that coordinate alone takes its `moved` value."""
    before = function(base[None])
    parts = [sparse.csc_array((before.shape[1], 0))]
    for batch in in_batches(len(columns), len(base) + before.size):
        points = np.tile(base, (len(columns[batch]), 1))
        points[np.arange(len(points)), columns[batch]] = moved[columns[batch]]
        after = function(points)
        same = (after == before) | np.isnan(before) | np.isnan(after)
        parts.append(sparse.csc_array(np.where(same, 0, after - before).T))
    return sparse.csc_array(sparse.hstack(parts, format="csc"))


def pattern_of(function: Function, base: Array, moves: Array, columns: Array) -> sparse.csc_array:
    """Where there is a change for any row of `moves`."""
    first, *rest = (changes(function, base, moved, columns).astype(bool) for moved in moves)
    pattern: sparse.csc_array = sum(rest, first)
    return pattern


def colours_of(pattern: sparse.csc_array) -> Array:
    """A number for each column, which differs from those of all that share an output with it."""
    outputs, columns = pattern.shape
    colours = np.zeros(columns, int)
    # Taking the next colour above those of its outputs is quick, and best for a dense pattern.
    # Reusing low ones is what keeps a band or a chain to a few.
    recent = np.zeros((outputs, min(columns, 64)), bool)
    highest = np.full(outputs, -1)
    for column in range(columns):
        rows = pattern.indices[pattern.indptr[column] : pattern.indptr[column + 1]]
        taken = recent[rows].any(axis=0)
        colour = highest[rows].max() + 1 if taken.all() else taken.argmin()
        recent[rows, colour : colour + 1] = True
        highest[rows] = np.maximum(highest[rows], colour)
        colours[column] = colour
    return colours
