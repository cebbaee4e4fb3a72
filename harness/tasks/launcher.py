"""A process group that runs one task at a time, watched and killable."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import psutil

from harness.core.errors import FitError
from harness.core.folders import PACKAGE, cache_folder, digest, own_folder, plain_path
from harness.tasks import toolchain
from harness.tasks.cache import scratch_folder
from harness.tasks.task import Progress, Receipt, Runtime, Task
from harness.tasks.worker import Order

# These take what they take, however short the user's time limit for sampling.
LEAST_SECONDS = {"starting": 120.0, "compiling": 900.0, "evaluating": 300.0}


class Launcher:
    def __init__(self, runtime: Runtime, memory_limit: float | None) -> None:
        self.runtime = runtime
        self._memory_limit = memory_limit or 0.8 * psutil.virtual_memory().total
        cache = plain_path(cache_folder())
        self._scratch = scratch_folder(cache)
        python, environment, prefix = [sys.executable, "-P"], dict(os.environ), Path()
        if runtime.packages:
            prefix = toolchain.location(runtime.packages)
            environment = toolchain.environment(prefix)
        if runtime.embeds_r:
            python = [str(prefix / "bin" / "python"), "-I"]
        self._builds = own_folder(cache / "builds" / digest(str(prefix).encode()))
        environment |= {
            "HARNESS_CACHE_DIR": str(cache_folder()),
            "PYTENSOR_FLAGS": f"base_compiledir={self._builds},{os.getenv('PYTENSOR_FLAGS', '')}",
            "TMPDIR": self._scratch.name,
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._pipe, far_end = Pipe()
        self._errors = Path(self._scratch.name, "launcher.txt")
        script = [str(PACKAGE / "tasks" / "forker.py"), str(far_end.fileno()), runtime.module]
        with far_end, self._errors.open("w") as errors:
            self._process = subprocess.Popen(
                [*python, "-u", "-X", "utf8", *script],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(
        self, task: Task[Any, Any], root: Path, folder: Path, progress: Progress, *, stays: bool
    ) -> None:
        self._time_limit, self._progress, self._phase = task.time_limit, progress, "starting"
        self._task_scratch = tempfile.TemporaryDirectory(
            dir=self._scratch.name, ignore_cleanup_errors=True
        )
        folders = str(folder), self._task_scratch.name, str(self._builds)
        progress(self._phase)
        self.send(Order(task.function, task.request, str(root), task.files, folders, stays))

    def send(self, message: object) -> None:
        with suppress(OSError):  # `wait` finds out why
            self._pipe.send(message)

    def wait(self) -> Receipt[Any] | None:
        """The task's next answer, or None once it has ended. Any failure kills the launcher."""
        try:
            while isinstance(message := self._receive(), str):
                self._phase = message
                self._progress(message)
            if isinstance(message, Receipt):
                return message
            if message < 0:
                hint = " The system may have run out of memory." * (message == -signal.SIGKILL)
                raise FitError(f"The process crashed ({signal.Signals(-message).name}).{hint}")
            if message:
                raise FitError(f"The process ended early, with exit status {message}.")
        except BaseException:
            self.kill()
            raise
        self._task_scratch.cleanup()
        return None

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._scratch.cleanup()

    def _receive(self) -> str | int | Receipt[Any]:
        seconds = max(self._time_limit, LEAST_SECONDS.get(self._phase, 0))
        deadline = time.monotonic() + seconds
        while not self._pipe.poll(0.25):
            if time.monotonic() > deadline:
                raise FitError(
                    f"Stopped while {self._phase}: past the time limit of {seconds:g} s."
                )
            if self._memory() > self._memory_limit:
                gigabytes = self._memory_limit / 1e9
                raise FitError(f"Stopped: past the memory limit of {gigabytes:.3g} GB.")
        try:
            message: str | int | Receipt[Any] = self._pipe.recv()
        except (EOFError, ConnectionError):
            last_words = []
            with suppress(OSError):
                last_words = self._errors.read_text(errors="replace").strip().splitlines()[-3:]
            raise FitError(" ".join(["The engine could not start.", *last_words])) from None
        return message

    def _memory(self) -> int:
        with suppress(psutil.Error):
            children = psutil.Process(self._process.pid).children(recursive=True)
            return sum(child.memory_info().rss for child in children)
        return 0
