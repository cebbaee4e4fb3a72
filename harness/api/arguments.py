"""Turn the arguments of the Python functions into those of the workflows."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.api.result import PathLike
from harness.core.errors import InputError
from harness.core.folders import file_name

if TYPE_CHECKING:
    from harness.tasks.queue import Resources
    from harness.workflows.schedule import Source


def resources_of(jobs: int | None, fresh: bool, scheduler: str | None = None) -> "Resources":
    from harness.tasks.queue import Resources

    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1.")
    return Resources(jobs, fresh, scheduler)


@contextmanager
def asked(
    sources: Sequence[Any],
    named: Mapping[str, object],
    model: str | Sequence[str],
    manifest: PathLike | None,
    variables: Sequence[str],
    rename: Mapping[str, str],
    inits: PathLike | None,
    indices: Sequence[str],
    arguments: Sequence[str],
    save: PathLike | None,
) -> Iterator[tuple["Source", tuple[str, ...]]]:
    """What to plan from, and the names of the models. One source alone names models."""
    from harness.project.comparison import Comparison, name_files

    if not named and len(sources) < 2 and all(isinstance(s, str | list | tuple) for s in sources):
        if variables or rename or inits or indices or arguments or save:
            raise InputError(
                "variables, rename, inits, indices, arguments and save go with sources. "
                "A manifest has keys for them."
            )
        yield as_path(manifest), as_names(sources[0] if sources else model)
        return
    paths = {id(s): os.fspath(s) for s in sources if isinstance(s, str | os.PathLike)}
    names = {file: name for name, file in name_files(list(paths.values())).items()}
    given = {
        names[paths[id(s)]] if id(s) in paths else f"model {at}": s
        for at, s in enumerate(sources, 1)
    }
    if taken := given.keys() & named.keys():
        raise InputError(f"Two sources would be called '{taken.pop()}'.")
    if save and not all(isinstance(s, str | os.PathLike) for s in (*sources, *named.values())):
        raise InputError("A manifest names files, so save cannot take a model or draws in memory.")
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        files = {
            name: _as_file(name, each, Path(folder)) for name, each in {**given, **named}.items()
        }
        comparison = Comparison(
            files,
            as_names(variables),
            as_renames(rename),
            as_path(inits),
            as_names(arguments),
            as_path(save),
            as_names(indices),
        )
        yield comparison, ()


def _as_file(name: str, source: object, folder: Path) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if hasattr(source, "free_RVs"):
        from harness.engines.pymc.live import write_model

        return write_model(name, source, folder)
    from harness.formats.arviz import write_netcdf
    from harness.formats.draws import as_draws

    write_netcdf(as_draws(source, name), path := folder / f"{file_name(name)}.nc")
    return str(path)


def as_renames(rename: Mapping[str, str]) -> list[str]:
    return [f"{old}={new}" for old, new in rename.items()]


def as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
