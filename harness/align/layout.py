"""Match fits cell for cell, by label where they have labels and by position where not."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.draws import Draws
from harness.errors import InputError, listing


@dataclass
class Aligned:
    fits: dict[str, Draws] = field(default_factory=dict)
    misfits: dict[str, str] = field(default_factory=dict)  # why a fit could not be aligned
    notes: list[str] = field(default_factory=list)  # what was left out


def align(
    fits: dict[str, Draws],
    dims: dict[str, list[str]] | None = None,
    coords: dict[str, list[Any]] | None = None,
) -> Aligned:
    """Keep the variables that all fits have. `dims` and `coords` are the manifest's, and lead."""
    aligned = Aligned()
    if not fits:
        return aligned
    for name, draws in fits.items():
        if extra := [v for v in draws.values if any(v not in f.values for f in fits.values())]:
            aligned.notes.append(
                f"Not compared, because not every fit has them: {listing(extra, 50)} (in {name})."
            )
    first = next(iter(fits.values()))
    variables = [v for v in first.values if all(v in draws.values for draws in fits.values())]
    if not variables:
        raise InputError(" ".join(["The fits have no variable in common.", *aligned.notes]))
    shared = Draws({}, dims=dict(dims or {}), coords=dict(coords or {}))
    values: dict[str, dict[str, Any]] = {name: {} for name in fits}
    for variable in variables:
        arrays = _match_labels(variable, fits, shared, aligned)
        _match_shapes(variable, {n: a.shape[2:] for n, a in arrays.items()}, shared, aligned)
        for name, array in arrays.items():
            values[name][variable] = array
    aligned.fits = {
        name: Draws(values[name], draws.stats, shared.dims, shared.coords)
        for name, draws in fits.items()
        if name not in aligned.misfits
    }
    return aligned


def _match_labels(
    variable: str, fits: dict[str, Draws], shared: Draws, aligned: Aligned
) -> dict[str, Any]:
    """Each fit's array with its labelled axes in one order, which is recorded in `shared`."""
    arrays = {name: draws.values[variable] for name, draws in fits.items()}
    own = {name: draws.dims[variable] for name, draws in fits.items() if draws.dims.get(variable)}
    if not own:
        return arrays
    dims = list(shared.dims.get(variable) or next(iter(own.values())))
    for name, theirs in own.items():
        if theirs != dims and sorted(theirs) == sorted(dims):
            arrays[name] = arrays[name].transpose(0, 1, *(2 + theirs.index(dim) for dim in dims))
            own[name] = dims
    for axis, dim in enumerate(dims):
        labelled = {
            name: list(map(str, fits[name].coords[theirs[axis]]))
            for name, theirs in own.items()
            if len(theirs) == len(dims) and theirs[axis] in fits[name].coords
        }
        if not labelled:
            continue
        leader = next(iter(labelled))
        declared = shared.coords.get(dim) if variable in shared.dims else None
        order = declared or fits[leader].coords[own[leader][axis]]
        if any(labels != list(map(str, order)) for labels in labelled.values()):
            order = _common_labels(variable, order, labelled, aligned)
            for name, labels in labelled.items():
                position = {label: index for index, label in enumerate(labels)}
                wanted = [position[str(label)] for label in order]
                arrays[name] = np.take(arrays[name], wanted, axis=2 + axis)
        if shared.coords.setdefault(dim, order) != order:  # another variable has other labels
            dims[axis] = f"{variable}_{dim}"
            shared.coords[dims[axis]] = order
    shared.dims[variable] = dims
    return arrays


def _common_labels(
    variable: str, order: list[Any], labelled: dict[str, list[str]], aligned: Aligned
) -> list[Any]:
    sides = "; ".join(f"{name} has {listing(labels, 4)}" for name, labels in labelled.items())
    if any(len(set(labels)) < len(labels) for labels in labelled.values()):
        raise InputError(f"'{variable}' cannot be aligned, because labels repeat: {sides}.")
    if len({"0" in labels for labels in labelled.values()}) > 1:
        raise InputError(f"'{variable}' is numbered from 0 on one side only: {sides}.")
    everywhere = set(map(str, order)).intersection(*labelled.values())
    if not everywhere:
        raise InputError(f"'{variable}' has no label common to all: {sides}.")
    for name, labels in labelled.items():
        if extra := [label for label in labels if label not in everywhere]:
            aligned.notes.append(
                f"Not compared, because not every fit has them: {variable} at {listing(extra)} "
                f"(in {name})."
            )
    return [label for label in order if str(label) in everywhere]


def _match_shapes(
    variable: str, shapes: dict[str, tuple[int, ...]], shared: Draws, aligned: Aligned
) -> None:
    """Mark the fits whose shape contradicts the labels, or else is not that of most."""
    dims = shared.dims.get(variable)
    for name, shape in shapes.items():
        if dims is not None:
            sizes = [len(shared.coords[dim]) if dim in shared.coords else None for dim in dims]
            if len(shape) != len(dims) or any(
                size not in (None, length) for size, length in zip(sizes, shape, strict=True)
            ):
                wanted = ", ".join(f"{d}: {n or 'any'}" for d, n in zip(dims, sizes, strict=True))
                others = "".join(f", {s} in {n}" for n, s in shapes.items() if s != shape)
                aligned.misfits.setdefault(
                    name, f"'{variable}' has shape {shape} in {name}{others}, for ({wanted})."
                )
    rest = {name: shape for name, shape in shapes.items() if name not in aligned.misfits}
    votes = Counter(rest.values())
    for name, shape in rest.items():
        if 2 * votes[shape] <= len(rest):
            other = next(other for other in rest if rest[other] != shape)
            aligned.misfits[name] = (
                f"'{variable}' has shape {shape} in {name}, but {rest[other]} in {other}."
            )
