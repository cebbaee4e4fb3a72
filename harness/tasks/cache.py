"""Finished tasks, kept by content.

An entry is `results/<key>/<unique name>/`. It appears in one rename and never changes, so runs
can share the cache without a lock. It is used only if its own files are intact and every user's
file that the task looked for is still the same.
"""

import json
import os
import pickle
import shutil
import tempfile
import time
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from pydantic import BaseModel

from harness.core.folders import PACKAGE, cache_folder, digest, file_digest, own_folder, own_folders
from harness.tasks.inputs import state_of
from harness.tasks.task import Receipt, Task

CHECKSUMS = "checksums.json"
FITTING_CODE = ("core", "engines", "formats")
MAX_BYTES = 5e9
IN_USE_SECONDS = 6 * 3600  # another run may still be reading anything younger


def key(task: Task[Any, Any], software: str) -> str:
    calls = [(part.function, part.request) for part in task.parts]
    paths = [task.root / name for part in task.parts for name in part.files]
    sources = [(os.path.relpath(path.resolve(), task.root), state_of(path)) for path in paths]
    ours = _code_digest(FITTING_CODE if task.portable and not task.guests else ("",))
    return content_digest([calls, list(task.guests), sources, software, ours])


def content_digest(value: object) -> str:
    return digest(json.dumps(value, default=_plain).encode())


def find(key: str, root: Path) -> Path | None:
    for entry in sorted((cache_folder() / "results" / key).glob("*/"), reverse=True):
        try:
            intact = json.loads((entry / CHECKSUMS).read_bytes()) == _checksums(entry)
            reads = Receipt.load(entry).reads if intact else None
            if reads is not None and all(state_of(root / n) == was for n, was in reads.items()):
                entry.touch()
                return entry
        except (OSError, ValueError):
            continue
    return None


def keep(key: str, folder: Path) -> Path:
    (folder / CHECKSUMS).write_text(json.dumps(_checksums(folder)))
    parent = own_folder(cache_folder() / "results" / key)
    return folder.rename(parent / f"{time.time_ns()}-{folder.name}")


def scratch_folder(cache: Path) -> tempfile.TemporaryDirectory[str]:
    (cache / "scratch").mkdir(parents=True, exist_ok=True)
    scratch = tempfile.TemporaryDirectory(dir=cache / "scratch", ignore_cleanup_errors=True)
    own_folder(Path(scratch.name))
    return scratch


def prune() -> None:
    """Drop what killed runs left behind, and the least recently used results past the limit."""
    idle_since = time.time() - IN_USE_SECONDS
    for folder in own_folders("scratch"):
        if _last_used(folder) < idle_since - 86400:
            shutil.rmtree(folder, ignore_errors=True)
    total = 0
    entries = (entry for folder in own_folders("results") for entry in folder.glob("*/"))
    for entry in sorted(entries, key=_last_used, reverse=True):
        total += size(entry)
        if total > MAX_BYTES and _last_used(entry) < idle_since:
            shutil.rmtree(entry, ignore_errors=True)


def size(*folders: Path) -> int:
    """Bytes under these folders, counting hard links once."""
    sizes = {}
    for path in (path for folder in folders for path in folder.rglob("*")):
        try:
            status = path.lstat()
        except FileNotFoundError:  # another run has just removed it
            continue
        sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def _last_used(folder: Path) -> float:
    try:
        return folder.stat().st_mtime
    except FileNotFoundError:
        return time.time()


def _checksums(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != CHECKSUMS)
    return {str(path.relative_to(folder)): file_digest(path) for path in files}


@cache
def _code_digest(parts: tuple[str, ...]) -> str:
    files = (path for part in parts for path in (PACKAGE / part, *(PACKAGE / part).rglob("*")))
    code = sorted(path for path in files if path.suffix in {".py", ".R", ".h", ".cpp", ".mk"})
    return digest(b"".join(path.read_bytes() for path in code))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return [str(value.dtype), value.shape, digest(value.tobytes())]
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, FunctionType):
        return f"{value.__module__}:{value.__qualname__}"
    return value.model_dump() if isinstance(value, BaseModel) else digest(pickle.dumps(value))
