"""Turn flat columns named like `x[2, 1]` into arrays, by their names and never by their order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from harness.core.draws import Array, Draws
from harness.core.errors import InputError

Index = tuple[int | str, ...]

INDEXED = re.compile(r"([^\[\]]+)\[([^\[\]]+)\]")
MANGLED = re.compile(r"(.*?[^\d.]\d*)\.(\d+(?:\.{1,2}\d+)*)\.")  # R's `x.1..2.` for `x[1, 2]`
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # `007` is a label


def from_columns(names: Sequence[str], values: Array) -> Draws:
    """Gather `values`, shaped (chain, draw, column), into variables: views of it where possible."""
    if values.ndim != 3 or values.shape[2] != len(names):
        raise InputError(f"There are {len(names):,} names for draws of shape {values.shape}.")
    if not values.size:
        raise InputError("There are no draws of any variable.")
    draws = Draws({})
    for variable, cells in _cells_by_variable(names).items():
        axes = _grid(list(cells))
        if axes is None:
            for name, column in _scalars(variable, cells).items():
                draws.values[name] = values[:, :, column]
            continue
        draws.values[variable] = _gather(values, _columns_on_grid(cells, axes))
        if not all(map(is_positional, axes)):
            dims = draws.dims[variable] = [f"{variable}_dim_{i}" for i in range(len(axes))]
            for dim, axis in zip(dims, axes, strict=True):
                if not is_positional(axis):
                    draws.coords[dim] = axis
    return draws


def is_positional(labels: list[Any]) -> bool:
    """Whether an axis's labels merely count, from 1 or from 0."""
    return labels in (list(range(1, len(labels) + 1)), list(range(len(labels))))


def variable_of(scalar: str) -> str:
    return match[1] if (match := INDEXED.fullmatch(scalar)) else scalar


def element_name(variable: str, index: Sequence[int]) -> str:
    """As all output names it, counting from 1."""
    return f"{variable}[{','.join(str(i + 1) for i in index)}]" if index else variable


def regrouped(draws: Draws, others: Iterable[Draws]) -> Draws:
    """Read scalars such as `x.2` or `x.north.` as elements, if another fit has an array `x`."""
    arrays = {v: fit for fit in others for v, shape in fit.shapes.items() if shape}
    names = {}
    for variable in arrays.keys() - draws.values.keys():
        fit = arrays[variable]
        labels = [str(x) for dim in fit.dims.get(variable, []) for x in fit.coords.get(dim, [])]
        by_mangled = {re.sub(r"\W", ".", label).rstrip("."): label for label in labels}
        for name, array in draws.values.items():
            if array.ndim == 2 and re.match(re.escape(variable) + r"(\.|_\d+(_\d+)*$)", name):
                rest = name[len(variable) + 1 :].rstrip(".")
                parts = [rest] if rest in by_mangled else re.split(r"[._]+", rest)
                if name.endswith(".") or all(p.isdigit() or p in by_mangled for p in parts):
                    names[name] = f"{variable}[{','.join(by_mangled.get(p, p) for p in parts)}]"
    if not names:
        return draws
    cells = from_columns(list(names.values()), np.stack([draws.values[n] for n in names], axis=2))
    values = {name: array for name, array in draws.values.items() if name not in names}
    dims, coords = draws.dims | cells.dims, draws.coords | cells.coords
    return replace(draws, values=values | cells.values, dims=dims, coords=coords)


def _cells_by_variable(names: Sequence[str]) -> dict[str, dict[Index, int]]:
    variables: dict[str, dict[Index, int]] = {}
    for column, name in enumerate(names):
        variable, index = _parse(name.strip())
        if not variable:
            raise InputError(f"Column {column + 1} has no name.")
        if variables.setdefault(variable, {}).setdefault(index, column) != column:
            raise InputError(f"The column '{name}' appears twice.")
    return variables


def _parse(name: str) -> tuple[str, Index]:
    if match := MANGLED.fullmatch(name):
        return match[1], tuple(map(int, re.findall(r"\d+", match[2])))
    if not (match := INDEXED.fullmatch(name)):
        return name, ()
    parts = (part.strip() for part in match[2].split(","))
    return match[1].strip(), tuple(int(p) if INTEGER.fullmatch(p) else p for p in parts)


def _grid(indices: list[Index]) -> list[list[Any]] | None:
    """Each axis's labels, or None unless every combination of them is present."""
    if len(set(map(len, indices))) > 1:
        return None
    axes = [list(dict.fromkeys(axis)) for axis in zip(*indices, strict=True)]
    if prod(map(len, axes)) != len(indices):
        return None
    return [sorted(axis) if all(isinstance(i, int) for i in axis) else axis for axis in axes]


def _scalars(variable: str, cells: dict[Index, int]) -> dict[str, int]:
    """Name loose cells from 1, so that a 0-based `x[1,1]` never meets a 1-based one."""
    shift = any(0 in index for index in cells)
    named = {}
    for index, column in cells.items():
        inside = ",".join(str(i + shift) if isinstance(i, int) else i for i in index)
        named[f"{variable}[{inside}]" if index else variable] = column
    return named


def _columns_on_grid(cells: dict[Index, int], axes: list[list[Any]]) -> Array:
    places = [{label: place for place, label in enumerate(axis)} for axis in axes]
    columns = np.empty([len(axis) for axis in axes], dtype=np.intp)
    for index, column in cells.items():
        columns[tuple(place[i] for place, i in zip(places, index, strict=True))] = column
    return columns


def _gather(values: Array, columns: Array) -> Array:
    """`values[:, :, columns]`, without a copy for a row-major or column-major run of columns."""
    first = int(columns.min())
    run = values[:, :, first : first + columns.size]
    for order in ("C", "F"):
        if np.array_equal(columns.ravel(order), np.arange(first, first + columns.size)):
            return run.reshape(*values.shape[:2], *columns.shape, order=order)
    return values[:, :, columns]
