"""The executor for this machine: a launcher for each runtime and slot, watched and killable."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from pathlib import Path

import psutil

from harness.errors import FitError
from harness.execute import toolchain
from harness.execute.task import Progress, Runtime, Task
from harness.folders import PACKAGE, cache_folder, digest, plain_path

# Starting an engine and compiling take what they take, however short the user's time limit.
LEAST_SECONDS = {"starting": 120.0, "compiling": 900.0}


class LocalExecutor:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._free = threading.Semaphore(slots)
        self._lock = threading.Lock()
        self._started: list[Launcher] = []
        self._idle: list[Launcher] = []
        self._closed = False

    def fingerprint(self, runtime: Runtime, progress: Progress) -> str:
        parts = [] if runtime.embeds_r else [_python_packages()]
        if runtime.toolchain:
            prefix = toolchain.ensure(runtime.r_packages, progress)
            parts += sorted(record.name for record in (prefix / "conda-meta").glob("*.json"))
        return digest(" ".join(parts).encode())

    def execute(self, task: Task, folder: Path, progress: Progress) -> None:
        with self._free:
            launcher = self._take(task.runtime)
            try:
                launcher.run(task, folder, progress)
            except BaseException:
                launcher.kill()
                raise
            self._idle.append(launcher)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for launcher in self._started:
            launcher.kill()

    def _take(self, runtime: Runtime) -> "Launcher":
        with self._lock:
            if self._closed:
                raise FitError("The run was stopped.")
            for launcher in self._idle:
                if launcher.runtime == runtime:
                    self._idle.remove(launcher)
                    return launcher
            self._started.append(Launcher(runtime))
            return self._started[-1]


class Launcher:
    """A process group that runs one task at a time."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._cache = plain_path(cache_folder())
        (self._cache / "scratch").mkdir(parents=True, exist_ok=True)
        self._scratch = tempfile.TemporaryDirectory(
            dir=self._cache / "scratch", ignore_cleanup_errors=True
        )
        self._builds = self._cache / "builds"
        python, environment = [sys.executable, "-P"], dict(os.environ)
        if runtime.toolchain:
            prefix = toolchain.location(runtime.r_packages)
            environment = toolchain.environment(prefix)
            self._builds /= digest(str(prefix).encode())
            if runtime.embeds_r:
                python = [str(prefix / "bin" / "python"), "-I"]
        environment |= {
            "HARNESS_CACHE_DIR": str(cache_folder()),
            "TMPDIR": self._scratch.name,
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._pipe, far_end = Pipe()
        self._errors = Path(self._scratch.name, "launcher.txt")
        script = [str(PACKAGE / "execute" / "launcher.py"), str(far_end.fileno()), runtime.module]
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

    def run(self, task: Task, folder: Path, progress: Progress) -> None:
        try:
            with tempfile.TemporaryDirectory(
                dir=self._scratch.name, ignore_cleanup_errors=True
            ) as scratch:
                # Paths go as text, because each version of Python pickles them differently.
                fields = vars(task) | {"root": str(task.root)}
                self._pipe.send((fields, [str(folder), scratch, str(self._builds)]))
                status = self._watch(task, progress)
        except (EOFError, ConnectionError):
            last_words = self._errors.read_text(errors="replace").strip().splitlines()[-3:]
            raise FitError(" ".join(["The engine could not start.", *last_words])) from None
        if status < 0:
            hint = " The system may have run out of memory." if status == -signal.SIGKILL else ""
            raise FitError(f"The process crashed ({signal.Signals(-status).name}).{hint}")
        if status:
            raise FitError(f"The process ended early, with exit status {status}.")

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._scratch.cleanup()

    def _watch(self, task: Task, progress: Progress) -> int:
        """Pass on progress until the task's exit status arrives, enforcing its limits."""
        memory_limit = task.memory_limit or 0.8 * psutil.virtual_memory().total
        message: str | int = "starting"
        while isinstance(message, str):
            progress(message)
            seconds = max(task.time_limit, LEAST_SECONDS.get(message, 0))
            deadline = time.monotonic() + seconds
            while not self._pipe.poll(0.25):
                if time.monotonic() > deadline:
                    raise FitError(
                        f"Stopped while {message}: past the time limit of {seconds:g} s."
                    )
                if self._memory() > memory_limit:
                    raise FitError(
                        f"Stopped: past the memory limit of {memory_limit / 1e9:.3g} GB."
                    )
            message = self._pipe.recv()
        return message

    def _memory(self) -> int:
        with suppress(psutil.Error):
            children = psutil.Process(self._process.pid).children(recursive=True)
            return sum(child.memory_info().rss for child in children)
        return 0


@cache
def _python_packages() -> str:
    installed = (found.name for folder in sys.path for found in Path(folder).glob("*.dist-info"))
    return " ".join([sys.version, *sorted(set(installed))])
