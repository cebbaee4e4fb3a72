"""What an executor is given and what it leaves behind."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

LOG = "log.txt"
RECEIPT = "receipt.pickle"

Progress = Callable[[str], None]
Counsel = Callable[[Any], Any]  # answers a task's question, in the process that queued it
Request = TypeVar("Request")
Value = TypeVar("Value")
Resident_co = TypeVar("Resident_co", covariant=True)
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Runtime:
    """The kind of process that a task needs."""

    module: str  # imported once by a launcher, and inherited by every task forked from it
    packages: tuple[str, ...] = ()  # of the toolchain, if it needs one
    embeds_r: bool = False  # runs under the toolchain's Python, which has only NumPy and rpy2
    extra: tuple[str, ...] = ()  # Python packages that it needs, and that we do not install


class Guest(Protocol[Resident_co]):
    """An object that stays alive in another task's process."""

    def call(
        self,
        method: Callable[Concatenate[Resident_co, Arguments], Value],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Value:
        """Raises `FitError` if the method does, or if the object could not be made."""


@dataclass(frozen=True)
class Workspace:
    """What a running task may use."""

    folder: Path  # files written here are kept with the result
    scratch: Path  # files written here are not
    builds: Path  # compiled code, shared between tasks and runs
    progress: Progress  # names the current phase, and restarts the time limit
    reads: set[str] = field(default_factory=set)  # files read behind Python's back
    unrepeatable: set[str] = field(default_factory=set)  # reasons not to reuse the result
    guests: Mapping[str, Guest[Any]] = field(default_factory=dict)
    consult: Counsel = field(default=lambda question: None)  # the answer is None on a cluster


@dataclass(frozen=True)
class Task(Generic[Request, Value]):
    """A call of `function(request, workspace)` in the project folder `root`.

    A task with guests runs in the executor's own process, and so must run no code of the user's.
    What each guest's function returns stays in the guest's process, for the task to call.
    """

    function: Callable[[Request, Workspace], Value]
    request: Request
    runtime: Runtime
    root: Path
    files: tuple[str, ...] = ()  # the user's files that it is known to need, relative to `root`
    time_limit: float = 0
    portable: bool = True  # false if it reads other tasks' folders, and so must run here
    guests: Mapping[str, "Task[Any, Any]"] = field(default_factory=dict)

    @property
    def parts(self) -> list["Task[Any, Any]"]:
        return [self, *self.guests.values()]


@dataclass(frozen=True)
class Receipt(Generic[Value]):
    value: Value | None = None
    error: str | None = None
    # The digest of each user's file that it looked for. None if more than those decided the value.
    reads: dict[str, str] | None = None

    def save(self, folder: Path) -> None:
        (folder / RECEIPT).write_bytes(pickle.dumps(self))

    @staticmethod
    def load(folder: Path) -> "Receipt[Any]":
        receipt: Receipt[Any] = pickle.loads((folder / RECEIPT).read_bytes())
        return receipt


class Executor(Protocol):
    slots: int

    def fingerprint(self, runtime: Runtime, progress: Progress) -> str:
        """Prepare the runtime and identify its software, for cache keys."""

    def execute(
        self, task: Task[Any, Any], folder: Path, progress: Progress, counsel: Counsel
    ) -> None:
        """Fill `folder` with the task's receipt, log and files, or raise `FitError`."""

    def close(self) -> None:
        """Stop whatever is still running."""
