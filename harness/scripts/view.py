"""The file system as a script sees it: whatever it writes lands in a scratch folder.

Small files of the project are copied there, and large ones linked. Each language's own functions
are redirected by `locate`. On Linux, the kernel also denies any write that gets past both.
"""

import ctypes
import os
import shutil
import struct
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.scripts.capture import ScriptRequest
from harness.tasks.task import Workspace

SMALL = 10**6  # bytes
COPIED = 50 * 10**6  # of small files in all
NAMED = 10**9  # a file that the script names is copied up to this size
MAX_ENTRIES = 20_000  # any more are reached through `locate` alone
SHUNNED = {".git", ".venv", "venv", "node_modules", "renv", "__pycache__", ".pixi", ".cache"}


class View:
    def __init__(self, request: ScriptRequest, workspace: Workspace) -> None:
        self.root = Path.cwd()
        self.missed_a_file = False
        self.spoilt: dict[str, str] = {}  # the names of files that were not written, and why
        self._workspace, self._base = workspace, workspace.scratch.resolve() / "view"
        ours = workspace.scratch.parent, workspace.folder, workspace.builds
        self._free = [Path("/dev"), *(each.resolve() for each in ours)]
        self._named = {self.absolute(name) for name in request.files}
        self._written: set[Path] = set()
        self._mirrored: set[Path] = set()
        self._mirror(self.absolute(request.project))
        self._start, self._home = self.absolute(request.start), Path.home().resolve()

    def __enter__(self) -> "View":
        for folder in self._start, self._home:
            self.inside(folder).mkdir(parents=True, exist_ok=True)
        os.environ["HOME"] = os.environ["USERPROFILE"] = str(self.inside(self._home))
        os.chdir(self.inside(self._start))
        _deny_writes_outside(self._free)
        return self

    def __exit__(self, *error: object) -> None:
        os.chdir(self.root)
        reads = self._workspace.reads  # a copy stands for its original
        reads.update([str(self.real(name)) for name in list(reads)])

    def absolute(self, name: str) -> Path:
        """Of a name from the manifest's folder."""
        return Path(os.path.normpath(self.root / name))

    def inside(self, real: Path) -> Path:
        return self._base.joinpath(real.drive.rstrip(":"), *real.parts[1:])

    def real(self, path: str | Path) -> Path:
        """The user's own file, for a path that the script uses."""
        full = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow our links)
        if not full.is_relative_to(self._base):
            return full
        parts = full.relative_to(self._base).parts
        return Path(f"{parts[0]}:/", *parts[1:]) if self.root.drive else Path("/", *parts)

    def was_written(self, path: str) -> bool:
        """By this run, whether through `locate` or behind its back."""
        real = self.real(path)
        own = self.inside(real)
        changed = own.is_file() and (not real.is_file() or own.read_bytes() != real.read_bytes())
        return changed or real in self._written or self._is_free(real)

    def locate(self, path: str, mode: str = "r") -> str:
        """Where to open a file. `mode` is "r", "w", or "a" for any other use."""
        real = self.real(path)
        if self._is_free(real):
            return path
        own = self.inside(real)
        if mode != "w" and real not in self._written:
            self._workspace.reads.add(str(real))
        if mode == "r":
            found = own if own.exists() or real in self._written else real
            self.missed_a_file |= not found.exists()
            return str(found)
        own.parent.mkdir(parents=True, exist_ok=True)
        if own.is_symlink():
            own.unlink()
        if mode == "w":
            self.spoilt.pop(real.name, None)
        elif real.is_file() and not own.exists() and real not in self._written:
            shutil.copyfile(real, own)
        self._written.add(real)
        return str(own)

    def folder(self, path: str) -> str:
        """Where to change directory to. One that only the author has changes nothing."""
        real = self.real(path)
        if self._is_free(real):
            return path
        if real.is_dir() and not any(map(real.is_relative_to, self._mirrored)):
            self._mirror(real)
        return str(self.inside(real)) if self.inside(real).is_dir() else "."

    def spoil(self, names: Iterable[str], why: str) -> None:
        """These files may be stale, since a statement that should have written them did not."""
        self.spoilt |= {Path(name).name: why for name in names if 0 < len(name) < 1000}

    def _is_free(self, real: Path) -> bool:
        return any(map(real.is_relative_to, self._free))

    def _mirror(self, top: Path) -> None:
        """The nearest files first. To copy one is not to depend on it."""
        self._mirrored.add(top)
        read_before = set(self._workspace.reads)
        waiting, entries, room = deque([top]), 0, COPIED
        while waiting and entries < MAX_ENTRIES:
            self.inside(folder := waiting.popleft()).mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                for path in sorted(folder.iterdir()):
                    own, entries = self.inside(path), entries + 1
                    if path.is_dir():
                        own.mkdir(exist_ok=True)
                        waiting += [path] * (path.name not in SHUNNED and not self._is_free(path))
                    elif path.is_file() and not own.exists() and entries < MAX_ENTRIES:
                        size = path.stat().st_size
                        with suppress(OSError):
                            if size < (NAMED if path in self._named else min(SMALL, room)):
                                room -= size * (path not in self._named)
                                shutil.copyfile(path, own)
                            else:
                                own.symlink_to(path)
        self._workspace.reads.intersection_update(read_before)


def _deny_writes_outside(folders: list[Path]) -> None:
    """By Landlock, where the kernel has it. It binds this process and its children for good."""
    if sys.platform != "linux":
        return
    libc, (create, add_rule, restrict), no_new_privileges = ctypes.CDLL(None), (444, 445, 446), 38
    if (version := libc.syscall(create, None, 0, 1)) < 1:
        return
    writes = 0b1_1111_1111_0010 | (version >= 2) << 13 | (version >= 3) << 14
    rules = libc.syscall(create, struct.pack("Q", writes), 8, 0)
    for folder in folders:
        allowed = os.open(folder, os.O_PATH)
        libc.syscall(add_rule, rules, 1, struct.pack("=Qi", writes, allowed), 0)
    libc.prctl(no_new_privileges, 1, 0, 0, 0)
    libc.syscall(restrict, rules, 0)
