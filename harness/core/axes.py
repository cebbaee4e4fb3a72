"""Match one variable across fits: by label where they have labels, and by position where not."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any

import numpy as np

from harness.core.columns import element_name
from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing


@dataclass(frozen=True)
class Misfit:
    why: str


@dataclass
class Labelled:
    """One fit's draws of a variable."""

    array: Array
    dims: list[str]  # empty if its axes have no names
    labels: dict[int, list[Any]]  # by axis
    positions: dict[int, list[int]] = field(default_factory=dict)  # among all the fits' labels

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape[2:]

    def cells(self, variable: str) -> Iterator[tuple[str, str]]:
        """Each scalar's name and label, in row-major order."""
        for index in product(*map(range, self.shape)):
            place = [
                self.positions[a][i] if a in self.positions else i for a, i in enumerate(index)
            ]
            labels = (str(self.labels[axis][index[axis]]) for axis in sorted(self.labels))
            yield element_name(variable, place), ", ".join(labels)

    def add_to(self, draws: Draws, variable: str) -> None:
        dims = list(self.dims)
        for axis, labels in self.labels.items():
            if draws.coords.setdefault(dims[axis], labels) != labels:  # another variable's
                dims[axis] = f"{variable}_{dims[axis]}"
                draws.coords[dims[axis]] = labels
        draws.values[variable] = self.array
        if dims:
            draws.dims[variable] = dims


def match_axes(
    variable: str,
    fits: Mapping[str, Draws],
    dims: Mapping[str, list[str]],
    coords: Mapping[str, list[Any]],
) -> dict[str, Labelled | Misfit]:
    found = {name: _labelled(variable, draws) for name, draws in fits.items()}
    declared = dims.get(variable)
    _match_single_values(found, declared)
    names = declared or next((each.dims for each in found.values() if each.dims), [])
    for each in found.values():
        _transpose(each, names)
    rank = len(declared) if declared else None
    sizes = {}
    for axis, dim in enumerate(names):
        order = coords.get(dim) if declared else None
        able = {name: each for name, each in found.items() if len(each.shape) == len(names)}
        if (size := _match_labels(variable, axis, able, order)) is not None:
            rank, sizes[axis] = len(names), size
    misfits = _misfits(variable, found, names, rank, sizes)
    for each in found.values():
        each.dims = names if len(names) == len(each.shape) else []
    return {name: Misfit(misfits[name]) if name in misfits else e for name, e in found.items()}


def _labelled(variable: str, draws: Draws) -> Labelled:
    dims = draws.dims.get(variable, [])
    labels = {axis: draws.coords[dim] for axis, dim in enumerate(dims) if dim in draws.coords}
    return Labelled(draws.values[variable], dims, labels)


def _match_single_values(found: dict[str, Labelled], declared: list[str] | None) -> None:
    """A scalar and a vector of one are the same thing."""
    single = {name: each for name, each in found.items() if np.prod(each.shape) == 1}
    ranks = {len(declared)} if declared else {len(each.shape) for each in single.values()}
    for name, each in single.items():
        if len(each.shape) != min(ranks):
            found[name] = Labelled(
                each.array.reshape(each.array.shape[:2] + (1,) * min(ranks)), [], {}
            )


def _transpose(each: Labelled, dims: list[str]) -> None:
    if each.dims != dims and sorted(each.dims) == sorted(dims):
        order = [each.dims.index(dim) for dim in dims]
        each.array = each.array.transpose(0, 1, *(2 + axis for axis in order))
        each.labels = {new: each.labels[old] for new, old in enumerate(order) if old in each.labels}


def _match_labels(
    variable: str, axis: int, found: dict[str, Labelled], declared: list[Any] | None
) -> int | None:
    """Put one axis's labels in a common order. Return how many an unlabelled fit must have."""
    own = {name: each.labels[axis] for name, each in found.items() if axis in each.labels}
    lists = {"the manifest": declared, **own} if declared else own
    if not lists:
        return None
    keys = {name: list(map(_key, labels)) for name, labels in lists.items()}
    leader, order = next(iter(lists.items()))
    same = all(each == keys[leader] for each in keys.values())
    if not same:
        _refuse_ambiguous(variable, keys, unlabelled=not declared and len(own) < len(found))
    position = {key: at for at, key in enumerate(dict.fromkeys(chain(*keys.values())))}
    for name, each in found.items():
        if same or name not in own:
            if each.shape[axis] == len(order):
                each.labels[axis] = order
            continue
        wanted = sorted(range(len(own[name])), key=lambda at: position[keys[name][at]])
        each.array = np.take(each.array, wanted, axis=2 + axis)
        each.labels[axis] = [own[name][at] for at in wanted]
        each.positions[axis] = [position[keys[name][at]] for at in wanted]
    return len(order)


def _key(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _refuse_ambiguous(variable: str, keys: dict[str, list[str]], *, unlabelled: bool) -> None:
    sides = "; ".join(f"{name} has {listing(labels, 4)}" for name, labels in keys.items())
    holders = Counter(chain(*map(set, keys.values())))
    if any(len(set(labels)) < len(labels) for labels in keys.values()):
        raise InputError(f"'{variable}' cannot be aligned, because labels repeat: {sides}.")
    if 0 < holders["0"] < len(keys):
        raise InputError(f"'{variable}' is numbered from 0 on one side only: {sides}.")
    if any(max(holders[label] for label in labels) == 1 for labels in keys.values()):
        raise InputError(f"'{variable}' has no label in common: {sides}.")
    if unlabelled:
        raise InputError(f"'{variable}' has no labels in one fit, and the others differ: {sides}.")


def _misfits(
    variable: str,
    found: dict[str, Labelled],
    dims: list[str],
    rank: int | None,
    sizes: dict[int, int],
) -> dict[str, str]:
    """The fits whose shape contradicts the labels, or else is not that of most."""
    misfits = {}
    for name, each in found.items():
        if rank not in (None, len(each.shape)) or sizes.keys() - each.labels.keys():
            wanted = ", ".join(f"{dim}: {sizes.get(axis, 'any')}" for axis, dim in enumerate(dims))
            others = "".join(
                f", {e.shape} in {n}" for n, e in found.items() if e.shape != each.shape
            )
            misfits[name] = (
                f"'{variable}' has shape {each.shape} in {name}{others}, for ({wanted})."
            )
    shapes = {
        name: tuple(sizes.get(axis, length) for axis, length in enumerate(each.shape))
        for name, each in found.items()
        if name not in misfits
    }
    votes = Counter(shapes.values())
    for name, shape in shapes.items():
        if 2 * votes[shape] <= len(shapes):
            other = next(other for other in shapes if shapes[other] != shape)
            misfits[name] = (
                f"'{variable}' has shape {found[name].shape} in {name}, "
                f"but {found[other].shape} in {other}."
            )
    return misfits
