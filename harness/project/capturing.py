"""The tasks that run a user's code to find a model or its data: scripts, and loaders in R."""

import os
import re
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.draws import Values
from harness.core.errors import InputError
from harness.core.source import read_source
from harness.engines import runtime_of
from harness.project import schema
from harness.project.sources import needed_files
from harness.scripts import python, r
from harness.scripts.capture import Capture, ScriptRequest, Transcript
from harness.scripts.text import SUFFIXES, language_of, r_packages_in, split_choice
from harness.tasks import toolchain
from harness.tasks.queue import Queue
from harness.tasks.task import Runtime, Task

ROOT_MARKS = ("harness.toml", ".git", "*.Rproj")
LOADER_SECONDS = 600


class Capturer:
    """It runs each script once, however many implementations come from it."""

    def __init__(self, root: Path, queue: Queue | None) -> None:
        self._root, self._given = root, queue
        self._threads = ThreadPoolExecutor(16)
        self._started: dict[tuple[str, ...], Future[Transcript]] = {}

    @property
    def _queue(self) -> Queue:
        assert self._given, "planning this project needs a queue"
        return self._given

    def start(self, spec: schema.ImplementationSpec, time_limit: float) -> Future[Transcript]:
        key = split_choice(spec.file)[0], *spec.arguments
        if key not in self._started:
            self._started[key] = self._threads.submit(self._transcript, key[0], spec, time_limit)
        return self._started[key]

    def capture(self, spec: schema.ImplementationSpec, time_limit: float) -> Capture:
        (file, choice), found = split_choice(spec.file), self.start(spec, time_limit).result()
        if not found.captures:
            raise InputError(
                next(iter(found.failures), "")
                + f" {file} ran without fitting a model by any call that docs/scripts.md lists. "
                "If it loads a saved fit when there is one, move that file aside."
            )
        if not 1 <= (choice or len(found.captures) == 1) <= len(found.captures):
            options = (
                f"\n  {file}:{number}  line {each.place.line}: {each.place.text:.70}"
                + " (cannot be captured)" * bool(each.refusal)
                for number, each in enumerate(found.captures, 1)
            )
            count = f"{len(found.captures)} model{'s' * (len(found.captures) > 1)}"
            raise InputError(f"{file} fits {count}. Choose one by its number:{''.join(options)}")
        chosen = found.captures[(choice or 1) - 1]
        if chosen.refusal:
            raise InputError(
                f"{chosen.refusal.rstrip('.')}. So the fit at {chosen.place} cannot be captured."
            )
        return chosen

    def load_r(
        self, reference: str, packages: list[str], offered: dict[str, str]
    ) -> dict[str, object]:
        file = reference.rpartition(":")[0]
        if not (self._root / file).is_file():
            raise InputError(f"There is no file {self._root / file}.")
        files = needed_files(self._root, [file])
        runtime = self._r_runtime(file, "r", files, packages)
        task = Task(r.call_loader, (reference, offered), runtime, self._root, files, LOADER_SECONDS)
        done = self._queue.submit(file, replace(task, portable=False)).result()
        if done.value is None:
            raise InputError(f"{reference}: {done.error}")
        return done.value

    def _transcript(
        self, file: str, spec: schema.ImplementationSpec, time_limit: float
    ) -> Transcript:
        path = self._root / file
        files, language = needed_files(self._root, [file, *spec.files]), language_of(path)
        code = self._code(files)
        project, folder = (
            os.path.relpath(each, self._root) for each in (self._project(path), path.parent)
        )
        seen = os.path.commonpath(
            [os.path.normpath(self._root / n) for n in (project, _reach(folder, code))]
        )
        request = ScriptRequest(
            file, files, os.path.relpath(seen, self._root), folder, tuple(spec.arguments)
        )
        # The engine's own launcher serves, so that its libraries are imported only once.
        if language == "r":
            runtime = self._r_runtime(file, "nimble" if "nimble" in code else "r", files, [])
        else:
            runtime = runtime_of("pymc" if "pymc" in code else "python")

        def run(request: ScriptRequest) -> Transcript:
            function = r.run_script if language == "r" else python.run_script
            task = Task(function, request, runtime, self._root, files, time_limit, portable=False)
            done = self._queue.submit(file, task).result()
            if done.value is None:
                raise InputError(f"{file}: {done.error}")
            return done.value

        found = run(request)
        if found.failures and project != folder and (found.missed_a_file or found.unsound):
            again = run(other := replace(request, start=project))
            if _progress(again) > _progress(found):
                found, request = again, other
        if found.drew_random_numbers and found.sound:
            others = run(replace(request, salt=1)).captures
            marked = [
                replace(
                    each, simulated=_changed(each.data, others[at].data if at < len(others) else {})
                )
                for at, each in enumerate(found.captures)
            ]
            found = replace(found, captures=marked)
        return found

    def _code(self, files: tuple[str, ...]) -> str:
        return "\n".join(read_source(self._root / n) for n in files if n.lower().endswith(SUFFIXES))

    def _project(self, script: Path) -> Path:
        folders = Path(os.path.normpath(script)).parents
        marked = (f for f in folders if any(any(f.glob(mark)) for mark in ROOT_MARKS))
        return next(marked, self._root if self._root in folders else script.parent)

    def _r_runtime(
        self, label: str, engine: str, files: tuple[str, ...], more: list[str]
    ) -> Runtime:
        named = r_packages_in(self._code(files)) - r.REPLACED - r.BUILT_IN | {*more}
        base = runtime_of(engine)
        wanted = sorted(f"r-{name.lower()}" for name in named)
        extra = toolchain.available(base.packages, wanted)
        runtime = replace(base, packages=(*base.packages, *extra))
        if extra and not toolchain.location(runtime.packages).exists():
            self._queue.announce(label, f"installing {', '.join(extra)} from conda-forge")
        return runtime


def _reach(folder: str, code: str) -> str:
    """The highest folder that a path in the code climbs to."""
    climbs = max(map(len, re.findall(r"""["']((?:\.\./)+)""", code)), default=0) // 3
    return os.path.normpath(Path(folder, *[".."] * climbs))


def _progress(found: Transcript) -> tuple[int, int]:
    return found.sound, -len(found.failures) if found.sound else -found.missed_a_file


def _changed(data: Values, other: Values) -> tuple[str, ...]:
    return tuple(
        name
        for name, value in data.items()
        if name not in other or not np.array_equal(value, other[name], equal_nan=True)
    )
