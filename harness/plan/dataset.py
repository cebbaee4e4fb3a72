"""A model's data, loaded and checked once for all engines."""

import inspect
from collections.abc import Mapping
from contextlib import chdir, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.draws import Array
from harness.errors import InputError, describe, suggest
from harness.folders import digest
from harness.plan import schema
from harness.plan.downloads import data_folder
from harness.plan.manifest import Project
from harness.readers.table import Table, read_table
from harness.usercode import forgetting_imports, load_function


@dataclass(frozen=True)
class Dataset:
    """What a loader may return instead of a plain dictionary of values."""

    name: str
    values: Mapping[str, Any]  # numbers, for the engines
    labels: Mapping[str, list[str]] = field(default_factory=dict)  # text, for coordinates
    extras: Mapping[str, Any] = field(default_factory=dict)  # for the model's figures alone

    def hashes(self) -> dict[str, str]:
        """Of each value to 10 digits, so that another machine's arithmetic gives the same."""
        parts = {name: np.frexp(np.asarray(value, float)) for name, value in self.values.items()}
        return {
            name: digest(np.nan_to_num(fraction, nan=2).round(10).tobytes() + power.tobytes())[:12]
            for name, (fraction, power) in sorted(parts.items())
        }


def load_dataset(
    project: Project, model: schema.Model, override: Path | None, wanted: set[str]
) -> Dataset:
    """`wanted` holds the names that the implementations mention: other columns may be faulty."""
    file, _, function = (model.data or "").rpartition(".py:")
    if file and (dataset := _from_loader(project, f"{file}.py:{function}", override)):
        origin: object = project.root / f"{file}.py"
    elif path := override or (model.data and project.root / model.data):
        origin, dataset = path, _from_table(read_table(Path(path)), model, wanted)
    else:
        origin, dataset = project.path, Dataset("no data", {})
    return replace(dataset, values=_checked(dataset.values, model, str(origin)))


def _from_loader(project: Project, reference: str, override: Path | None) -> Dataset | None:
    """Call a loader with those of `file` and `folder` that it takes. None if it is bypassed."""
    offered = {"file": override and override.resolve(), "folder": data_folder(project)}
    try:
        with chdir(project.root), forgetting_imports(project.root):
            loader = load_function(reference)
            takes = inspect.signature(loader).parameters
            if override and "file" not in takes:
                return None
            loaded = loader(**{name: path for name, path in offered.items() if name in takes})
    except Exception as error:
        raise InputError(describe(error, project.root)) from error
    if isinstance(loaded, Dataset):
        return loaded
    if not isinstance(loaded, Mapping):
        raise InputError(f"{reference} must return values by name, not {type(loaded).__name__}.")
    labels = {name: list(v) for name, v in loaded.items() if np.asarray(v).dtype.kind == "U"}
    values = {name: value for name, value in loaded.items() if name not in labels}
    return Dataset(override.stem if override else loader.__name__, values, labels)


def _from_table(table: Table, model: schema.Model, wanted: set[str]) -> Dataset:
    labelling = {source for source in model.coords.values() if isinstance(source, str)}
    declared = {*model.columns, *model.indices, *model.missing}
    values: dict[str, Any] = {} if table.rows is None else {"N": table.rows}
    for name in {*table.names} - wanted - declared:  # code may reach these by a computed name
        with suppress(InputError):
            values[name] = table.numbers(name)
    readers = {"count": table.counts, "positive": table.positives}
    for name in declared | {name for name in wanted if _has_numbers(table, name, model, wanted)}:
        read = readers.get(model.columns.get(name, ""), table.numbers)
        values[name] = read(name, missing=name in model.missing)
    labels = {name: table.keys(name) for name in labelling}
    return Dataset(table.path.name.partition(".")[0] or table.path.name, values, labels)


def _has_numbers(table: Table, name: str, model: schema.Model, wanted: set[str]) -> bool:
    """A header in another case will do, unless either spelling already means something else."""
    column = table.find(name)
    if column is None or table.is_text(column):
        return False
    taken = column in wanted or name in model.variables or (name == "N" and table.rows is not None)
    return column == name or not taken


def _checked(values: Mapping[str, Any], model: schema.Model, origin: str) -> dict[str, Array]:
    arrays = {}
    for name, value in sorted(values.items()):
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise InputError(f"{origin}: '{name}' is not a number or a regular array of numbers.")
        arrays[name] = array.astype(float if array.dtype.kind == "f" else np.int64)
        bad = np.isinf(array) if name in model.missing else ~np.isfinite(array)
        _refuse(
            origin, name, bad, "is blank or infinite. If blanks are meant, list it in 'missing'"
        )
    for name in (*model.indices, *model.missing):
        if name not in arrays:
            raise InputError(f"{origin} has no '{name}'. {suggest(name, arrays)}")
    for name in model.indices:
        bad = ~((arrays[name] >= 1) & (arrays[name] % 1 == 0))
        _refuse(origin, name, bad, "is not an index: in the data, indices count from 1")
        arrays[name] = arrays[name].astype(np.int64)
    return arrays | {f"{name}_missing": np.isnan(arrays[name]) * 1 for name in model.missing}


def _refuse(origin: str, name: str, bad: Array, cause: str) -> None:
    if bad.any():
        index = ",".join(str(i + 1) for i in np.argwhere(bad)[0])
        raise InputError(f"{origin}: {name}{f'[{index}]' if index else ''} {cause}.")
