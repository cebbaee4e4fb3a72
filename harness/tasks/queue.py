"""Queue tasks on an executor, and reuse those that have run before."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Generic, Self

from harness.core.errors import FitError
from harness.core.folders import cache_folder
from harness.tasks import cache
from harness.tasks.local import LocalExecutor
from harness.tasks.slots import Slots
from harness.tasks.task import LOG, RECEIPT, Counsel, Executor, Receipt, Task, Value

Watcher = Callable[[str, str], None]  # told a task's label and its new phase
MAX_WAITING = 256  # tasks that may hold a thread without a slot
ENDINGS = ("done", "reused", "failed")


@dataclass(frozen=True)
class Resources:
    """How a run is carried out. None of this changes its draws."""

    jobs: int | None = None
    fresh: bool = False
    scheduler: str | None = None
    memory_limit: float | None = None  # GB for each fit
    watcher: Watcher = field(default=lambda label, phase: None)


@dataclass(frozen=True)
class Finished(Generic[Value]):
    value: Value | None  # None if it failed
    error: str
    folder: Path
    reused: bool


def _cores() -> int:
    """Those that this process may use, where the system tells."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Queue:
    """A context manager: leaving it stops every process, and removes what was not cached."""

    def __init__(self, resources: Resources) -> None:
        self._watcher = resources.watcher
        self._fresh = resources.fresh
        self._scratch = cache.scratch_folder(cache_folder())
        memory_limit = resources.memory_limit and resources.memory_limit * 1e9
        jobs = resources.jobs or _cores()
        self._here: Executor = LocalExecutor(jobs, memory_limit)
        self._anywhere: Executor = self._here
        if resources.scheduler:
            from harness.tasks.cluster import ClusterExecutor

            self._anywhere = ClusterExecutor(resources.scheduler, memory_limit)
        executors: list[Executor] = [self._here, self._anywhere]
        self._slots = {each: Slots(each.slots) for each in executors}
        self._threads = ThreadPoolExecutor(self._anywhere.slots + MAX_WAITING)
        self._tickets, self._stopped = count(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._watcher, self._stopped = lambda label, phase: None, True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for executor in self._slots:
            executor.close()
        self._scratch.cleanup()
        if not any(error):
            cache.prune()

    def announce(self, label: str, news: str) -> None:
        self._watcher(label, news)

    def submit(
        self, label: str, task: Task[Any, Value], ask: Callable[[Any], Future[Any]] | None = None
    ) -> Future[Finished[Value]]:
        """`ask` answers the task's questions. While it waits, its slot is free for another."""
        executor = self._anywhere if task.portable else self._here
        slots, ticket = self._slots[executor], next(self._tickets)

        def counsel(question: object) -> object:
            return slots.wait_for(ask(question), ticket) if ask else None

        def in_turn() -> Finished[Value]:
            with slots.held(ticket):
                if self._stopped:
                    raise CancelledError
                return self._run(label, task, executor, counsel)

        self._watcher(label, "waiting")
        return self._threads.submit(in_turn)

    def _run(
        self, label: str, task: Task[Any, Value], executor: Executor, counsel: Counsel
    ) -> Finished[Value]:
        def progress(phase: str) -> None:
            self._watcher(label, phase)

        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        try:
            software = " ".join(executor.fingerprint(part.runtime, progress) for part in task.parts)
            key = cache.key(task, software)
            if not self._fresh and (entry := cache.find(key, task.root)):
                progress("reused")
                return Finished(Receipt.load(entry).value, "", entry, reused=True)
            executor.execute(task, folder, progress, counsel)
            if not (folder / RECEIPT).exists():
                raise FitError("The process ended early, without a result.")
            receipt = Receipt.load(folder)
            if receipt.error is not None:
                raise FitError(receipt.error)
        except FitError as error:
            with (folder / LOG).open("a", encoding="utf-8") as log:
                print(error, file=log)
            progress("failed")
            return Finished(None, str(error), folder, reused=False)
        if receipt.reads is not None and key == cache.key(task, software):
            folder = cache.keep(key, folder)
        progress("done")
        return Finished(receipt.value, "", folder, reused=False)
