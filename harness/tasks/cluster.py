"""The executor for a Dask cluster. Files travel with each task, so no disk is shared."""

import tempfile
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from harness.core.errors import FitError, InputError
from harness.tasks.local import LocalExecutor
from harness.tasks.task import Counsel, Progress, Receipt, Runtime, Task


class ClusterExecutor:
    def __init__(self, address: str, memory_limit: float | None) -> None:
        self._memory_limit = memory_limit
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs the dask extra: pip install distributed") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler with workers at {address}: {error}") from None
        self.slots: int = sum(self._client.nthreads().values())
        self._fingerprints = cache(self._ask_workers)

    def fingerprint(self, runtime: Runtime, progress: Progress) -> str:
        progress("preparing workers")
        return self._fingerprints(runtime)

    def execute(
        self, task: Task[Any, Any], folder: Path, progress: Progress, counsel: Counsel
    ) -> None:
        progress("on the cluster")
        sources = {
            name: (task.root / name).read_bytes() for part in task.parts for name in part.files
        }
        try:
            # Dask sends the task to another worker if its own is lost.
            sent = self._client.submit(_execute, task, sources, self._memory_limit, pure=False)
            files = sent.result()
        except Exception as error:
            raise FitError(f"The cluster could not run it: {error}") from error
        for name, content in files.items():
            (folder / name).write_bytes(content)

    def close(self) -> None:
        self._client.close(timeout=1)

    def _ask_workers(self, runtime: Runtime) -> str:
        workers = self._client.nthreads()
        asked = [
            self._client.submit(
                _fingerprint, runtime, workers=worker, allow_other_workers=True, pure=False
            )
            for worker in workers
        ]
        return " ".join(sorted(set(self._client.gather(asked))))


def _fingerprint(runtime: Runtime) -> str:
    return LocalExecutor(1).fingerprint(runtime, print)


def _execute(
    task: Task[Any, Any], sources: dict[str, bytes], memory_limit: float | None
) -> dict[str, bytes]:
    """Run on a worker: rebuild the project in a temporary folder, and return what the task left."""
    executor = LocalExecutor(1, memory_limit)
    with tempfile.TemporaryDirectory() as temporary, closing(executor):
        base = Path(temporary).resolve()
        root = base.joinpath("project", *task.root.parts[1:])  # deep enough for ../ in any name
        folder = base / "result"
        folder.mkdir()
        root.mkdir(parents=True)
        for name, content in sources.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        try:
            for part in task.parts:
                executor.fingerprint(part.runtime, print)
            executor.execute(replace(task, root=root), folder, print, lambda question: None)
        except FitError as error:
            Receipt(error=str(error)).save(folder)
        return {file.name: file.read_bytes() for file in folder.iterdir()}
