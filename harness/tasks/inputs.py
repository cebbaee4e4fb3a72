"""What a task's result depends on, beyond its request and the installed software.

Files that Python or R open are recorded. Anything else that a user's code could consult cannot be
seen portably, so the result of code that might do so is never reused.
"""

import ast
import os
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.folders import PACKAGE, cache_folder, file_digest
from harness.tasks.task import Workspace

ABSENT = "absent"

# Libraries whose every reader goes through Python's `open`, but for those in `UNSEEN`.
TRANSPARENT = {
    *("harness", "numpy", "scipy", "pandas", "xarray", "arviz", "arviz_base", "arviz_stats"),
    *(
        "numpyro",
        "jax",
        "funsor",
        "pymc",
        "pytensor",
        "nutpie",
        "numba",
        "matplotlib",
        "seaborn",
        "shapefile",
        "tqdm",
    ),
    *("pymc3", "theano", "aesara", "bambi", "cmdstanpy", "pystan", "stan", "cloudpickle"),
    *sys.stdlib_module_names - {"sqlite3", "dbm", "shelve", "ctypes", "subprocess", "glob"},
} - {"socket", "urllib", "http", "multiprocessing", "fnmatch"}
UNSEEN = {
    *("environ", "environb", "getenv", "expandvars", "expanduser", "home", "system", "popen"),
    *("listdir", "scandir", "walk", "glob", "rglob", "iterdir", "readlink", "resolve", "realpath"),
    *("exists", "isfile", "isdir", "is_file", "is_dir", "stat", "getmtime", "getsize"),
    *("from_netcdf", "from_zarr", "open_zarr", "read_hdf", "read_parquet", "read_sql"),
    *(
        f"{verb}_{noun}"
        for verb in ("open", "load")
        for noun in ("dataset", "dataarray", "datatree")
    ),
}


class Inputs:
    """Starts watching when it is made."""

    def __init__(self, workspace: Workspace, root: Path, files: Iterable[str]) -> None:
        self._workspace, self._root = workspace, root
        self._since = time.time_ns()
        self._named = list(files)
        sys.addaudithook(self._note)

    def digests(self) -> dict[str, str] | None:
        """Of the user's files, by the names they were opened under. None if they are not all."""
        paths, reasons = self._users_files(), self._workspace.unrepeatable
        for path in paths:
            if _changed_since(path, self._since):
                reasons.add(f"{path.name} changed while it ran")
            if path.suffix == ".py" and path.is_file():
                reasons.update(
                    f"{path.name} uses {name}" for name in unseen_in(path.read_bytes(), paths)
                )
        if reasons:
            print(f"This result will not be reused: {'; '.join(sorted(reasons))}.")
            return None
        inside = {path: path.is_relative_to(self._root) for path in paths}
        return {str(p.relative_to(self._root) if inside[p] else p): state_of(p) for p in paths}

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            self._workspace.reads.add(os.path.join(os.getcwd(), os.fsdecode(arguments[0])))  # noqa: PTH109, PTH118
        elif event == "urllib.Request":
            self._workspace.unrepeatable.add("it reads from the network")

    def _users_files(self) -> set[Path]:
        modules = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
        software: list[str | Path] = [
            *(sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")),
            *(PACKAGE, self._workspace.scratch, self._workspace.builds.parent),
            *(cache_folder() / part for part in ("results", "scratch", "toolchains")),
            *("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib"),
        ]
        ignored = tuple(
            f"{form}{os.sep}" for path in software for form in (path, Path(path).resolve())
        )
        names = (name for name in {*self._workspace.reads, *modules} if isinstance(name, str))
        paths = {self._root / name for name in names if not name.startswith(ignored)}
        theirs = (path for path in paths if not str(path.resolve()).startswith(ignored))
        return {p for p in theirs if p.suffix != ".pyc"} | {self._root / n for n in self._named}


def state_of(path: Path) -> str:
    return file_digest(path) if path.is_file() else ABSENT


def _changed_since(path: Path, since: int) -> bool:
    """The file itself, or a link on the way to it."""
    with suppress(OSError):
        links = [each.lstat() for each in (path, *path.parents) if each.is_symlink()]
        return any(each.st_ctime_ns > since for each in (path.stat(), *links))
    return False


def unseen_in(code: str | bytes, users_files: Iterable[Path]) -> Iterator[str]:
    """What Python code mentions that could read something without Python's `open`."""
    own = {part.removesuffix(".py") for path in users_files for part in path.parts[-3:]}
    with suppress(SyntaxError, ValueError):  # it never ran
        for node in ast.walk(ast.parse(code)):
            match node:
                case ast.Attribute(attr=name) if name in UNSEEN:
                    yield name
                case ast.Import(names):
                    yield from _opaque((each.name for each in names), own)
                case ast.ImportFrom(str() as module, names, 0):
                    yield from _opaque([module], own)
                    yield from UNSEEN.intersection(each.name for each in names)
                case ast.Call(
                    ast.Name("__import__") | ast.Attribute(attr="import_module"), [name, *_]
                ):
                    literal = isinstance(name, ast.Constant)
                    yield from _opaque(
                        [ast.literal_eval(name) if literal else "a computed import"], own
                    )


def _opaque(modules: Iterable[str], own: set[str]) -> set[str]:
    return {module.partition(".")[0] for module in modules} - TRANSPARENT - own
