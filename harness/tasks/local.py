"""The executor for this machine, which keeps launchers for their next task."""

import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.core.errors import FitError, describe
from harness.core.folders import digest
from harness.tasks import toolchain
from harness.tasks.launcher import Launcher
from harness.tasks.task import LOG, Counsel, Progress, Receipt, Runtime, Task, Workspace


class LocalExecutor:
    def __init__(self, slots: int, memory_limit: float | None = None) -> None:
        self.slots = slots
        self._memory_limit = memory_limit  # bytes, for each process
        self._lock = threading.Lock()
        self._started: list[Launcher] = []
        self._idle: list[Launcher] = []
        self._closed = False

    def fingerprint(self, runtime: Runtime, progress: Progress) -> str:
        if not all(map(find_spec, runtime.extra)):
            raise FitError(
                f"This engine is not installed. Install the harness's extra [{runtime.extra[0]}], "
                f"or run: pip install {' '.join(runtime.extra)}"
            )
        parts = [] if runtime.embeds_r else [_python_packages()]
        if runtime.packages:
            prefix = toolchain.ensure(runtime.packages, progress)
            parts += sorted(record.name for record in (prefix / "conda-meta").glob("*.json"))
        return digest(" ".join(parts).encode())

    def execute(
        self, task: Task[Any, Any], folder: Path, progress: Progress, counsel: Counsel
    ) -> None:
        if task.guests:
            return self._host(task, folder, progress)
        launcher = self._take(task.runtime)
        launcher.start(task, task.root, folder, progress, stays=False)
        while question := launcher.wait():
            launcher.send(counsel(question.value))
        self._idle.append(launcher)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for launcher in self._started:
            launcher.kill()

    def _host(self, task: Task[Any, Any], folder: Path, progress: Progress) -> None:
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            guests: dict[str, LocalGuest] = {}
            for name, part in task.guests.items():
                if len(guests) >= self.slots:  # they load no more at a time than there are slots
                    list(guests.values())[-self.slots].wait_until_ready()
                launcher, own = self._take(part.runtime), Path(tempfile.mkdtemp(dir=scratch))
                launcher.start(part, task.root, own, partial(_of_guest, progress, name), stays=True)
                guests[name] = LocalGuest(launcher, own)
            workspace = Workspace(folder, Path(scratch), Path(scratch), progress, guests=guests)
            value, error, trace = None, None, ""
            try:
                value = task.function(task.request, workspace)
            except Exception as fault:
                error, trace = describe(fault, task.root), traceback.format_exc()
            reads = [guest.leave() for guest in guests.values()]
            self._idle += [guest.launcher for guest in guests.values() if guest.launcher.alive]
            logs = (f"{name}:\n{log}" for name, guest in guests.items() if (log := guest.log()))
            (folder / LOG).write_text("\n".join(logs) + trace, encoding="utf-8")
        merged = {name: was for each in reads for name, was in (each or {}).items()}
        Receipt(value, error, None if None in reads else merged).save(folder)

    def _take(self, runtime: Runtime) -> Launcher:
        with self._lock:
            if self._closed:
                raise FitError("The run was stopped.")
            for launcher in self._idle:
                if launcher.runtime == runtime and launcher.alive:
                    self._idle.remove(launcher)
                    return launcher
            self._started.append(Launcher(runtime, self._memory_limit))
            return self._started[-1]


class LocalGuest:
    def __init__(self, launcher: Launcher, folder: Path) -> None:
        self.launcher = launcher
        self._folder = folder
        self._ready = False
        self._failure: str | None = None

    def wait_until_ready(self) -> None:
        if not self._ready:
            self._ready = True
            self._failure = self._answer().error

    def call(self, method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        self.wait_until_ready()
        if self._failure is not None:
            raise FitError(self._failure)
        self.launcher.send((method, arguments, named))
        answer = self._answer()
        if answer.error is not None:
            raise FitError(answer.error)
        return answer.value

    def leave(self) -> dict[str, str] | None:
        """End its task, and return the files that it read."""
        self.wait_until_ready()
        with suppress(FitError, OSError):
            if self.launcher.alive:
                self.launcher.send(None)
                self.launcher.wait()
                return Receipt.load(self._folder).reads
        return None

    def log(self) -> str:
        path = self._folder / LOG
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def _answer(self) -> Receipt[Any]:
        try:
            if answer := self.launcher.wait():
                return answer
            self._failure = "The process ended early, without a result."
        except FitError as error:
            self._failure = str(error)
        self.launcher.kill()
        return Receipt(error=self._failure)


def _of_guest(progress: Progress, name: str, phase: str) -> None:
    progress(phase if phase == "starting" else f"{phase} {name}")


@cache
def _python_packages() -> str:
    installed = (found.name for folder in sys.path for found in Path(folder).glob("*.dist-info"))
    return " ".join([sys.version, *sorted(set(installed))])
