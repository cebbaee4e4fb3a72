"""Named arrays shaped (chain, draw, ...)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from harness.core.columns import INDEXED, from_columns
from harness.core.draws import Array, Draws
from harness.core.errors import InputError
from harness.core.limits import check_size
from harness.formats.chains import with_stats


def from_arrays(arrays: Mapping[Any, Any]) -> Draws:
    """Check the arrays without copying them. Scalars named like `x[2]` are gathered into one."""
    values = {str(name): _numeric(str(name), value) for name, value in arrays.items()}
    if not any(array.size for array in values.values()):
        raise InputError("There are no draws of any variable.")
    first = next(iter(values))
    for name, array in values.items():
        if array.shape[:2] != values[first].shape[:2]:
            raise InputError(
                f"'{name}' has {array.shape[:2]} chains and draws, "
                f"but '{first}' has {values[first].shape[:2]}."
            )
    check_size(sum(array.size for array in values.values()))
    _check_not_padded(list(values.values()))
    cells = [name for name, array in values.items() if array.ndim == 2 and INDEXED.fullmatch(name)]
    if not cells:
        return with_stats(Draws(values))
    gathered = from_columns(cells, np.stack([values.pop(name) for name in cells], axis=2))
    if both := values.keys() & gathered.values.keys():
        raise InputError(f"'{both.pop()}' is given both whole and cell by cell.")
    return with_stats(replace(gathered, values=values | gathered.values))


def _numeric(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"'{name}' is ragged. Are its chains of different lengths?") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"'{name}' holds {array.dtype} values, not real numbers.")
    if array.ndim < 2:
        raise InputError(f"'{name}' has shape {array.shape}. It should be (chain, draw, ...).")
    return np.where(value.mask, np.nan, array) if np.ma.is_masked(value) else array


def _check_not_padded(arrays: list[Array]) -> None:
    """Joining chains of different lengths fills the end of the shorter ones with NaN."""
    chains = range(len(arrays[0]))
    ended = [all(np.isnan(array[chain, -2:]).all() for array in arrays) for chain in chains]
    if any(ended) and not all(ended):
        raise InputError(
            f"The chains have different numbers of draws: chain {ended.index(True) + 1} "
            "ends in NaN for every variable."
        )
