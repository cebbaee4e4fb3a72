"""A process group that runs one task at a time, watched and killable."""

import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from harness.core.errors import FitError
from harness.core.folders import cache_folder, digest, own_folder, plain_path
from harness.tasks import forker, toolchain
from harness.tasks.cache import scratch_folder
from harness.tasks.channel import Channel
from harness.tasks.task import LOG, Progress, Receipt, Runtime, Task
from harness.tasks.worker import Order

# These take what they take, however short the user's time limit for sampling.
LEAST_SECONDS = {"starting": 120.0, "compiling": 900.0, "evaluating": 300.0}
MAX_LOG_BYTES = 10**6

Message = str | int | Receipt[Any]  # a phase, an exit status or an answer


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
        compiled = self._builds.as_posix()  # PyTensor would take a backslash for an escape
        environment |= {
            "HARNESS_CACHE_DIR": str(cache_folder()),
            "PYTENSOR_FLAGS": f"base_compiledir={compiled},{os.getenv('PYTENSOR_FLAGS', '')}",
            "RUST_BACKTRACE": "0",
            "TMPDIR": self._scratch.name,
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._errors = Path(self._scratch.name, "launcher.txt")
        with self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                [*python, "-u", "-X", "utf8", forker.__file__, runtime.module],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        assert self._process.stdout and self._process.stdin
        self._channel = Channel(self._process.stdout, self._process.stdin)
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._killed = False
        threading.Thread(target=self._listen, daemon=True).start()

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
        self._log = folder / LOG
        progress(self._phase)
        self.send(Order(task.function, task.request, str(root), task.files, folders, stays))

    def send(self, message: object) -> None:
        with suppress(OSError):  # `wait` finds out why
            self._channel.send(message)

    def wait(self) -> Receipt[Any] | None:
        """The task's next answer, or None once it has ended. Any failure kills the launcher."""
        try:
            while isinstance(message := self._receive(), str):
                self._phase = message
                self._progress(message)
            if isinstance(message, Receipt):
                return message
            if message < 0:
                cause = signal.Signals(-message).name
                if cause == "SIGKILL":
                    raise FitError(
                        "The process was killed (SIGKILL). The system may have run out of memory."
                    )
                raise FitError(f"The process crashed ({cause}).")
            if message:
                raise FitError(f"The process ended early, with exit status {message}.")
        except BaseException:
            self.kill()
            _shorten(self._log)
            raise
        _shorten(self._log)
        self._task_scratch.cleanup()
        return None

    def kill(self) -> None:
        if not self._killed:
            self._killed = True
            with suppress(ProcessLookupError, PermissionError, psutil.Error):
                if hasattr(os, "killpg"):  # it reaches the orphans of a launcher that has died
                    os.killpg(self._process.pid, signal.SIGKILL)
                else:
                    for process in self._family():
                        process.kill()
        self._process.wait()
        self._scratch.cleanup()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._messages.put(self._channel.receive())
        self._messages.put(None)

    def _receive(self) -> Message:
        seconds = max(self._time_limit, LEAST_SECONDS.get(self._phase, 0))
        deadline = time.monotonic() + seconds
        while True:
            was_alive = self.alive
            with suppress(queue.Empty):
                message = self._messages.get(timeout=0.25)
                return self._last_words() if message is None else message
            if not was_alive:
                return self._last_words()
            if time.monotonic() > deadline:
                raise FitError(
                    f"Stopped while {self._phase}: past the time limit of {seconds:g} s."
                )
            if self._memory() > self._memory_limit:
                gigabytes = self._memory_limit / 1e9
                raise FitError(f"Stopped: past the memory limit of {gigabytes:.3g} GB.")
            _shorten(self._log)

    def _last_words(self) -> int:
        """The launcher itself has ended. Its exit status stands for the task's."""
        status, said = self._process.wait(), []
        with suppress(OSError):
            said = self._errors.read_text("utf-8", "replace").strip().splitlines()[-3:]
        if status > 0 and self._phase == "starting":
            raise FitError(" ".join(["The engine could not start.", *said]))
        return status

    def _family(self) -> list[psutil.Process]:
        own = psutil.Process(self._process.pid)
        return [own, *own.children(recursive=True)]

    def _memory(self) -> int:
        """A fork's count includes the pages that it shares with the launcher."""
        with suppress(psutil.Error):
            return sum(each.memory_info().rss for each in self._family()[forker.FORKS :])
        return 0


def _shorten(log: Path) -> None:
    """Keep its two ends. The task appends to it, so it carries on from the new end."""
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        with log.open("r+b") as file:
            file.seek(-MAX_LOG_BYTES // 4, os.SEEK_END)
            tail = file.read(MAX_LOG_BYTES // 4)
            file.truncate(MAX_LOG_BYTES // 4)
        with log.open("ab") as file:
            file.write(b"\n[The middle of this log was too long to keep.]\n" + tail)
