"""Aligned draws as ArviZ objects."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from arviz_base import from_dict

from harness.core.draws import Draws


def to_datatree(draws: Draws) -> xr.DataTree:
    """Axes without labels are numbered from 1, as in the tables."""
    dims, coords = {}, dict(draws.coords)
    for name, shape in draws.shapes.items():
        dims[name] = draws.dims.get(name) or [f"{name}_dim_{axis}" for axis in range(len(shape))]
        for dim, length in zip(dims[name], shape, strict=True):
            coords.setdefault(dim, np.arange(1, length + 1).tolist())
    groups = {"posterior": draws.values} | ({"sample_stats": draws.stats} if draws.stats else {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it doubts the axes when chains outnumber draws
        tree: xr.DataTree = from_dict(
            {group: _legal(arrays) for group, arrays in groups.items()},
            dims=_legal({name: [_legal_name(dim) for dim in axes] for name, axes in dims.items()}),
            coords=_legal(coords),
        )
    return tree


def write_netcdf(draws: Draws, path: Path) -> None:
    to_datatree(draws).to_netcdf(path, engine="h5netcdf")


def _legal(named: dict[str, Any]) -> dict[str, Any]:
    return {_legal_name(name): value for name, value in named.items()}


def _legal_name(name: str) -> str:
    """A slash would start a group in NetCDF."""
    return name.replace("/", "\N{DIVISION SLASH}")
