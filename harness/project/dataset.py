"""A model's data, loaded and checked once for all engines."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import chdir, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError, describe, suggest
from harness.core.folders import digest
from harness.core.source import read_source
from harness.core.usercode import forgetting_imports, load_function
from harness.formats.data import read_table
from harness.formats.table import Table
from harness.project import schema
from harness.project.downloads import data_folder
from harness.project.manifest import Project
from harness.project.mentions import Mentions

LOADER = re.compile(r"(.+\.(?:py|[Rr])):[\w.]+")

RLoader = Callable[[str, list[str], dict[str, str]], Mapping[str, object]]


@dataclass(frozen=True)
class Dataset:
    """What a loader may return instead of a plain dictionary of values."""

    name: str
    values: Mapping[str, Any]  # numbers, for the engines
    labels: Mapping[str, list[str]] = field(default_factory=dict)  # text, for coordinates
    extras: Mapping[str, Any] = field(default_factory=dict)  # for the model's figures alone
    aliases: Mapping[str, str] = field(default_factory=dict)  # a name in the code -> its header

    @property
    def lookalikes(self) -> dict[str, Any]:
        return {name: self.values[header] for name, header in self.aliases.items()}

    def hashes(self) -> dict[str, str]:
        """Of each value to 10 digits, so that another machine's arithmetic gives the same."""
        parts = {name: np.frexp(np.asarray(value, float)) for name, value in self.values.items()}
        return {
            name: digest(np.nan_to_num(fraction, nan=2).round(10).tobytes() + power.tobytes())[:12]
            for name, (fraction, power) in sorted(parts.items())
        }


def load_dataset(
    project: Project,
    model: schema.ModelSpec,
    override: Path | None,
    code: Mentions,
    load_r: RLoader,
    *,
    partial: bool = False,
) -> Dataset:
    """Columns that the code does not mention may be faulty. `partial` data, which is one
    implementation's own, need not have all that the model's keys name."""
    loader = LOADER.fullmatch(model.data or "")
    if loader and (dataset := _from_loader(project, model, loader[0], override, load_r)):
        origin: object = project.root / loader[1]
        model = _about(model, dataset.values.__contains__) if partial else model
    elif path := override or (model.data and project.root / model.data):
        table = read_table(Path(path))
        model = _about(model, table.find) if partial else model
        origin, dataset = path, _from_table(table, model, code)
    else:
        origin, dataset = project.path, Dataset("no data", {})
    return replace(dataset, values=_checked(dataset.values, model, code, str(origin)))


def _about(model: schema.ModelSpec, has: Callable[[str], object]) -> schema.ModelSpec:
    kept = {key: list(filter(has, getattr(model, key))) for key in ("indices", "missing")}
    columns = {name: kind for name, kind in model.columns.items() if has(name)}
    return model.model_copy(update={**kept, "columns": columns, "coords": {}})


def load_inits(project: Project, inits: schema.Inits) -> dict[str, Any]:
    """A file's text, such as the name of JAGS's generator, is passed over."""
    if isinstance(inits, dict):
        return inits
    table = read_table(project.root / inits)
    return {n: table.numbers(n, missing=True) for n in table.names if not table.is_text(n)}


def _from_loader(
    project: Project,
    model: schema.ModelSpec,
    reference: str,
    override: Path | None,
    load_r: RLoader,
) -> Dataset | None:
    """Call a loader with those of `file` and `folder` that it takes. None if it is bypassed."""
    offered = {"file": override and override.resolve(), "folder": data_folder(project)}
    file, _, function = reference.rpartition(":")
    if not file.endswith(".py"):
        signature = rf"{re.escape(function)}\s*(<-|=)\s*function\s*\([^)]*\bfile\b"
        if override and not re.search(signature, read_source(project.root / file)):
            return None
        paths = {name: str(path) for name, path in offered.items() if path}
        loaded: Any = load_r(reference, model.r_packages, paths)
    else:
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
    return Dataset(override.stem if override else function, values, labels)


def _from_table(table: Table, model: schema.ModelSpec, code: Mentions) -> Dataset:
    def blanks(name: str) -> bool:
        cells = table.columns.get(table.find(name) or "", np.empty(0))
        return name in model.missing or code.allow_blanks(name, cells.ndim)

    wanted = code.words
    labelling = {source for source in model.coords.values() if isinstance(source, str)}
    declared = {*model.columns, *model.indices, *model.missing}
    readers = {"count": table.counts, "positive": table.positives}
    values: dict[str, Any] = {} if table.rows is None else {"N": table.rows}
    for name in declared:
        read = readers.get(model.columns.get(name, ""), table.numbers)
        category = name in model.indices and table.is_text(name)
        values[name] = table.levels(name) if category else read(name, missing=blanks(name))
    for name in {*table.names} - set(map(table.find, declared)):
        # Code may reach the others by a computed name, so they are passed on if they are clean.
        with nullcontext() if name in wanted and not table.is_text(name) else suppress(InputError):
            values[name] = table.numbers(name, missing=name in wanted and blanks(name))
    known_as = {table.find(name): name for name in declared}
    aliases = {}
    for name in sorted(wanted - values.keys() - {*model.variables}):
        column = table.find(name)
        # A header in another case may do, unless the code uses that spelling too.
        if column and not table.is_text(column) and (column == name or column not in wanted):
            aliases[name] = key = known_as.get(column, column)
            values[key] = (
                values[key] if key in values else table.numbers(column, missing=blanks(name))
            )
    labels = {name: table.keys(name) for name in labelling}
    title = table.path.name.partition(".")[0] or table.path.name
    return Dataset(title, values, labels, aliases=aliases)


def _checked(
    values: Mapping[str, Any], model: schema.ModelSpec, code: Mentions, origin: str
) -> dict[str, Array]:
    arrays = {}
    for name, value in sorted(values.items()):
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise InputError(f"{origin}: '{name}' is not a number or a regular array of numbers.")
        arrays[name] = array.astype({"f": float, "b": bool}.get(array.dtype.kind, np.int64))
        blanks = name in model.missing or code.allow_blanks(name, array.ndim)
        bad = np.isinf(array) if blanks else ~np.isfinite(array)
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
    masked = [*model.missing, *(name for name, array in arrays.items() if np.isnan(array).any())]
    return arrays | {f"{name}_missing": np.isnan(arrays[name]) * 1 for name in masked}


def _refuse(origin: str, name: str, bad: Array, cause: str) -> None:
    if bad.any():
        index = ",".join(str(i + 1) for i in np.argwhere(bad)[0])
        raise InputError(f"{origin}: {name}{f'[{index}]' if index else ''} {cause}.")
