"""Queue tasks on an executor, and reuse those that have run before."""

import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from harness.errors import FitError
from harness.execute import cache
from harness.execute.local import LocalExecutor
from harness.execute.task import LOG, RESULT, Executor, Result, Task
from harness.folders import cache_folder

Watcher = Callable[[str, str], None]  # told a task's label and its new phase
ENDINGS = ("done", "reused", "failed")


@dataclass(frozen=True)
class Outcome:
    value: Any
    error: str | None
    folder: Path
    reused: bool


class Runner:
    """A context manager: leaving it stops every process, and removes failed tasks' folders."""

    def __init__(
        self, jobs: int, watcher: Watcher, *, fresh: bool = False, scheduler: str | None = None
    ) -> None:
        self._watcher = watcher
        self._fresh = fresh
        (cache_folder() / "scratch").mkdir(parents=True, exist_ok=True)
        self._here: Executor = LocalExecutor(jobs)
        self._anywhere: Executor = self._here
        if scheduler:
            from harness.execute.cluster import ClusterExecutor

            self._anywhere = ClusterExecutor(scheduler)
        self._queue = ThreadPoolExecutor(self._anywhere.slots)
        self._scratch = tempfile.TemporaryDirectory(
            dir=cache_folder() / "scratch", ignore_cleanup_errors=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._watcher = lambda label, phase: None
        self._queue.shutdown(wait=False, cancel_futures=True)
        for executor in {self._here, self._anywhere}:
            executor.close()
        self._scratch.cleanup()
        if not any(error):
            cache.prune()

    def submit(self, label: str, task: Task) -> Future[Outcome]:
        self._watcher(label, "waiting")
        return self._queue.submit(self._run, label, task)

    def _tell(self, label: str, phase: str) -> None:
        self._watcher(label, phase)

    def _run(self, label: str, task: Task) -> Outcome:
        progress = partial(self._tell, label)
        executor = self._anywhere if task.portable else self._here
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        try:
            software = executor.fingerprint(task.runtime, progress)
            key = cache.key(task, software)
            if not self._fresh and (entry := cache.find(key, task.root)):
                progress("reused")
                return Outcome(Result.load(entry).value, None, entry, reused=True)
            executor.execute(task, folder, progress)
            if not (folder / RESULT).exists():
                raise FitError("The process ended early, without a result.")
            result = Result.load(folder)
            if result.error is not None:
                raise FitError(result.error)
        except FitError as error:
            with (folder / LOG).open("a", encoding="utf-8") as log:
                print(error, file=log)
            progress("failed")
            return Outcome(None, str(error), folder, reused=False)
        if key == cache.key(task, software):  # no source was edited while the task ran
            folder = cache.keep(key, folder)
        progress("done")
        return Outcome(result.value, None, folder, reused=False)
