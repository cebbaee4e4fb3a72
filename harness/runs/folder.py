"""The folder of a run.

Only files named in its inventory are ever moved or deleted. While a run is under way, or after it
fails, the one before it sits whole in `previous.run/`, where it cannot be taken for current.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness.core.errors import InputError
from harness.runs.files import read_record, replace_text
from harness.runs.records import Run

SUMMARY = "summary.json"
INVENTORY = "harness-files.json"
PREVIOUS = "previous.run"
LOCK = "harness.lock"
STAGING = "unfinished.run"
NOTICES = ("index.html", "summary.md")
UNFINISHED = (
    "This run has not finished, so there is no verdict. "
    f"The run before it, if there was one, is in {PREVIOUS}.\n"
)


def read_run(folder: Path) -> Run:
    if not (folder / SUMMARY).exists():
        hint = f" The last one is in {folder / PREVIOUS}." if (folder / PREVIOUS).exists() else ""
        raise InputError(f"{folder} holds no finished run: there is no {SUMMARY}.{hint}")
    return read_record(folder / SUMMARY, Run, "a stored run")


@contextmanager
def writing_run(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill. Its files replace the last run only if the block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        _refuse_foreign(folder, [SUMMARY, *NOTICES, "junit.xml", "fits.csv"])
        if (folder / SUMMARY).exists():
            _delete(folder / PREVIOUS)
            _move(folder, folder / PREVIOUS, [*reversed(owned_files(folder)), INVENTORY])
        _delete(folder)
        replace_text(folder / INVENTORY, json.dumps(NOTICES))
        for name in NOTICES:
            replace_text(folder / name, UNFINISHED)
        staging = folder / STAGING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            files = [
                path.relative_to(staging).as_posix()
                for path in staging.rglob("*")
                if path.is_file()
            ]
            files.sort(key=lambda name: (name in (SUMMARY, *NOTICES), name == SUMMARY, name))
            _refuse_foreign(folder, files)
            replace_text(folder / INVENTORY, json.dumps(files, indent=1))
            _move(staging, folder, files)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _delete(folder / PREVIOUS)
        with suppress(OSError):
            (folder / PREVIOUS).rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Choose another --out.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release
            (folder / LOCK).unlink()
        lock.release()


def owned_files(folder: Path) -> list[str]:
    try:
        names = [str(name) for name in json.loads((folder / INVENTORY).read_bytes())]
    except (FileNotFoundError, ValueError, TypeError):
        return []
    return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]


def _refuse_foreign(folder: Path, names: list[str]) -> None:
    ours = set(owned_files(folder))
    for name in names:
        if name not in ours and (folder / name).exists():
            raise InputError(
                f"{folder / name} was not written by the harness, and would be replaced. "
                "Move it, or choose another --out."
            )


def _move(source: Path, target: Path, names: list[str]) -> None:
    for name in names:
        if (source / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(target / name)
            _tidy(source, name)


def _delete(folder: Path) -> None:
    for name in (*owned_files(folder), INVENTORY):
        (folder / name).unlink(missing_ok=True)
        _tidy(folder, name)


def _tidy(folder: Path, name: str) -> None:
    """Remove the subfolders that a file's going has left empty."""
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()
