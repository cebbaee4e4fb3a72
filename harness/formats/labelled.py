"""ArviZ's layout, in a NetCDF file or in memory."""

from collections import Counter
from math import prod
from pathlib import Path
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np
import xarray as xr

from harness.core.columns import is_positional
from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing
from harness.core.limits import check_size
from harness.formats.arrays import from_arrays
from harness.formats.files import decoding

SAMPLE_DIMS = ("chain", "draw")


def read_netcdf(path: Path) -> Draws:
    with decoding("a NetCDF-4 file"):
        # h5netcdf prints a traceback of its own if it is the one to find the root damaged.
        with h5py.File(path) as file:
            dict(file.attrs)
        with xr.open_datatree(path, engine="h5netcdf", cache=False, phony_dims="sort") as tree:
            return from_xarray(tree)


def from_xarray(source: Any) -> Draws:
    """Convert an InferenceData, a DataTree, or the posterior group of either."""
    posterior = _group(source, "posterior")
    if posterior is None and isinstance(source, xr.Dataset | xr.DataTree):
        posterior = _dataset(source)
    if posterior is None or not posterior.data_vars:
        raise InputError("There is no 'posterior' group, so these are not posterior draws.")
    for name, variable in posterior.data_vars.items():
        if not set(SAMPLE_DIMS) <= set(variable.dims):
            found = listing(map(str, variable.dims)) or "none"
            raise InputError(f"'{name}' needs 'chain' and 'draw' dimensions. It has {found}.")
    check_size(sum(prod(variable.shape) for variable in posterior.data_vars.values()))

    coords = {}
    for dim in [dim for dim in posterior.dims if dim in posterior.indexes]:
        if dim in SAMPLE_DIMS or is_positional(labels := _labels(posterior, str(dim))):
            continue
        if all(isinstance(label, int) for label in labels) and is_positional(sorted(labels)):
            posterior = posterior.sortby(dim)
        else:
            coords[str(dim)] = labels
    arrays, dims = {}, {}
    for name, variable in posterior.data_vars.items():
        arrays[str(name)] = _by_chain_and_draw(variable)
        if own := [str(dim) for dim in variable.dims if dim not in SAMPLE_DIMS]:
            dims[str(name)] = own
    draws = from_arrays(arrays)
    stats = _stats(_group(source, "sample_stats"), posterior)
    return Draws(draws.values, draws.stats | stats, draws.dims | dims, draws.coords | coords)


def _group(source: Any, name: str) -> xr.Dataset | None:
    group = getattr(source, name, None)
    return _dataset(group) if isinstance(group, xr.Dataset | xr.DataTree) else None


def _dataset(group: xr.Dataset | xr.DataTree) -> xr.Dataset:
    return group.to_dataset() if isinstance(group, xr.DataTree) else group


def _labels(dataset: xr.Dataset, dim: str) -> list[Any]:
    labels = [_plain(label) for label in dataset.indexes[dim].tolist()]
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(f"The label '{repeated[0]}' appears twice along '{dim}'.")
    return labels


def _plain(label: Any) -> int | float | str:
    if isinstance(label, bytes):
        return label.decode()
    return label if isinstance(label, int | float) else str(label)


def _by_chain_and_draw(variable: xr.DataArray) -> Array:
    return np.moveaxis(variable.to_numpy(), variable.get_axis_num(SAMPLE_DIMS), (0, 1))


def _stats(group: xr.Dataset | None, posterior: xr.Dataset) -> dict[str, Array]:
    """Statistics with a number for each draw, at the chains and draws that the posterior kept."""
    if group is None or not set(SAMPLE_DIMS) <= set(group.dims):
        return {}
    try:
        group = group.sel({dim: posterior[dim].to_numpy() for dim in SAMPLE_DIMS})
    except (KeyError, IndexError, ValueError) as error:
        raise InputError("'sample_stats' does not cover the posterior's draws.") from error
    return {
        str(name): _by_chain_and_draw(stat)
        for name, stat in group.data_vars.items()
        if set(stat.dims) == set(SAMPLE_DIMS) and stat.dtype.kind in "biuf"
    }
