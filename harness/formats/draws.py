"""Read one fit's draws from a file, a folder or memory."""

from collections.abc import Callable, Mapping
from itertools import combinations
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from harness.core.draws import Draws
from harness.core.errors import InputError, listing
from harness.formats.arrays import from_arrays
from harness.formats.coda import chain_files, is_coda_index
from harness.formats.files import reading
from harness.formats.json_file import is_json
from harness.formats.plain import read_plain
from harness.formats.stan import is_stan_csv, read_stan_folder


class Format(NamedTuple):
    recognises: Callable[[Path], bool]
    reader: str  # imported on first use, since xarray and rdata are slow to load
    sought: bool = True  # among all the files of a folder, and not only its CSV files


def _ending(*suffixes: str) -> Callable[[Path], bool]:
    return lambda path: path.suffix.lower() in suffixes


# The first that recognises a file reads it. Any other file is a plain table.
FORMATS = (
    Format(_ending(".nc", ".nc4", ".netcdf", ".cdf", ".h5"), "labelled:read_netcdf"),
    Format(_ending(".rds", ".rda", ".rdata"), "r_fits:read_r_fit"),
    Format(is_json, "posteriordb:read_posteriordb"),
    Format(is_coda_index, "coda:read_coda"),
    Format(is_stan_csv, "stan:read_stan_chain", sought=False),
)


def read_draws(path: Path) -> Draws:
    """Read a file, or a folder of one fit's files."""
    with reading(path):
        path.stat()  # so that an absent file is not called damaged
        return _read_folder(path) if path.is_dir() else _read_file(path)


def as_draws(obj: object, name: str) -> Draws:
    """Convert an ArviZ or xarray object, or a dict of arrays shaped (chain, draw, ...)."""
    try:
        return _convert(obj)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _convert(obj: object) -> Draws:
    import xarray as xr

    from harness.formats.labelled import from_xarray

    if isinstance(obj, Draws):
        return obj
    if isinstance(obj, xr.Dataset | xr.DataTree) or type(obj).__name__ == "InferenceData":
        return from_xarray(obj)
    if not isinstance(obj, Mapping):
        raise InputError(
            f"Expected an InferenceData, a DataTree, a Dataset or a dict of arrays, "
            f"not {type(obj).__name__}."
        )
    if any(isinstance(value, xr.DataArray) for value in obj.values()):
        raise InputError("A dict would lose its DataArrays' labels. Pass xarray.Dataset(draws).")
    draws = from_arrays(obj)
    if draws.chains > draws.length:
        raise InputError(
            f"This would be {draws.chains:,} chains of {draws.length:,} draws. "
            "Each array should be shaped (chain, draw, ...); for one chain, pass array[None]."
        )
    return draws


def _read_file(path: Path) -> Draws:
    if known := next((each for each in FORMATS if each.recognises(path)), None):
        reader: Callable[[Path], Draws] = resolve_name(f"harness.formats.{known.reader}")
        return reader(path)
    for index in filter(is_coda_index, path.parent.iterdir()):
        if path in chain_files(index):
            raise InputError(f"This is one CODA chain. Give its folder or its index, {index.name}.")
    return read_plain(path)


def _read_folder(folder: Path) -> Draws:
    files = [path for path in folder.iterdir() if path.is_file() and path.name[0] != "."]
    files.sort(key=lambda path: (len(path.name), path.name))  # so 10 comes after 9
    stan = [path for path in files if path.suffix.lower() == ".csv" and is_stan_csv(path)]
    others = [path for path in files if path not in stan and _may_hold_draws(path)]
    if stan and not others:
        return _distinct(read_stan_folder(stan), stan)
    if len(others) > 1 or stan:
        found = listing(path.name for path in others + stan)
        raise InputError(f"The folder mixes fits or formats: {found}. Keep one fit in a folder.")
    if not others:
        raise InputError("The folder holds no file of draws. If there is one, give its own path.")
    with reading(others[0]):
        draws = _read_file(others[0])
    return _distinct(draws, chain_files(others[0])) if is_coda_index(others[0]) else draws


def _may_hold_draws(path: Path) -> bool:
    """Logs, programs, Stan's profiles and JSON objects (data, settings, metrics) do not."""
    if path.suffix.lower() == ".json":
        with path.open("rb") as file:
            return file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            return not file.read(100).startswith(b"name,thread_id,")
    return path.suffix.lower() == ".tsv" or any(f.sought and f.recognises(path) for f in FORMATS)


def _distinct(draws: Draws, paths: list[Path]) -> Draws:
    """Refuse a copy of a chain, which would pass for evidence of convergence and precision."""
    arrays = draws.values.values()
    for one, other in combinations(range(len(paths)), 2):
        same = all(
            np.array_equal(array[one, draw], array[other, draw], equal_nan=True)
            for draw in range(draws.length)
            for array in arrays
        )
        if same and any((array[one] != array[one, 0]).any() for array in arrays):
            raise InputError(
                f"{paths[one].name} and {paths[other].name} hold the same draws. "
                "Remove the copy, or run each chain with its own seed or id."
            )
    return draws
