"""What an executor is given and what it leaves behind."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

LOG = "log.txt"
RESULT = "result.pickle"

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Runtime:
    """The kind of process that a task needs."""

    module: str  # imported once by a launcher, and inherited by every task forked from it
    toolchain: bool = False
    embeds_r: bool = False  # runs under the toolchain's Python, which has only NumPy and rpy2
    r_packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """A call of `function(request, workspace)` in the project folder `root`."""

    function: str  # "module:name"
    request: Any
    runtime: Runtime
    root: Path
    files: tuple[str, ...]  # the user's files that it is known to need, relative to `root`
    time_limit: float
    memory_limit: float | None = None  # bytes
    portable: bool = True  # false if it reads other tasks' folders, and so must run here


@dataclass(frozen=True)
class Workspace:
    """What a running task may use."""

    folder: Path  # files written here are kept with the result
    scratch: Path  # files written here are not
    builds: Path  # compiled code, shared between tasks and runs
    progress: Progress  # names the current phase, and restarts the time limit
    reads: set[str] = field(default_factory=set)  # files read behind Python's back


@dataclass(frozen=True)
class Result:
    value: Any = None
    error: str | None = None
    reads: dict[str, str] = field(default_factory=dict)  # digest of each user's file it opened

    def save(self, folder: Path) -> None:
        (folder / RESULT).write_bytes(pickle.dumps(self))

    @staticmethod
    def load(folder: Path) -> "Result":
        result: Result = pickle.loads((folder / RESULT).read_bytes())
        return result


class Executor(Protocol):
    slots: int

    def fingerprint(self, runtime: Runtime, progress: Progress) -> str:
        """Prepare the runtime and identify its software, for cache keys."""

    def execute(self, task: Task, folder: Path, progress: Progress) -> None:
        """Fill `folder` with the task's result, log and files, or raise `FitError`."""

    def close(self) -> None:
        """Stop whatever is still running."""
