"""Turn what a script passed to an engine into captures. Both languages share this."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Values
from harness.core.folders import digest
from harness.core.source import Place, read_source
from harness.engines.port import Generated
from harness.scripts.capture import Capture, ScriptRequest, Transcript
from harness.scripts.text import SUFFIXES
from harness.scripts.view import View
from harness.tasks.task import Workspace

NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
NEARBY = 60  # lines of a script, from one statement of a model to the next


class Recorder:
    def __init__(self, request: ScriptRequest, workspace: Workspace) -> None:
        self.request = request
        self.view = View(request, workspace)
        self.captures: list[Capture] = []
        self.failures: list[str] = []
        self.calls = 0  # to an engine, repeats included
        self.drew_random_numbers = False
        self._keys: list[str] = []
        code = (name for name in request.files if name.lower().endswith(SUFFIXES))
        self._lines = {name: read_source(Path(name)).split("\n") for name in code}

    @property
    def code(self) -> str:
        """Of the script and of the files that it names."""
        return "\n".join(line for lines in self._lines.values() for line in lines)

    def transcript(self) -> Transcript:
        return Transcript(
            self.captures, self.failures, self.view.missed_a_file, self.drew_random_numbers
        )

    def name_of(self, file: str | Path) -> str:
        return os.path.relpath(self.view.real(self.view.root / file), self.view.root)

    def place(self, file: str | Path, line: int) -> Place:
        name = self.name_of(file)
        if name not in self._lines:
            self._lines[name] = read_source(self.view.absolute(name)).split("\n")
        lines = self._lines[name]
        return Place(name, line, lines[line - 1].strip()[:300] if 0 < line <= len(lines) else "")

    def fail(self, place: Place, cause: str) -> str:
        self.failures.append(why := f"{place.file}, line {place.line}: {cause}")
        print(why)
        return why

    def refuse(self, place: Place, why: str) -> None:
        self.add(Capture(place, refusal=why))

    def add(self, capture: Capture) -> int:
        """Return its position. Another fit of the same model and data is the same capture."""
        self.calls += 1
        text = capture.generated.text if capture.generated else capture.file
        parts = [text, capture.refusal and str(capture.place), *sorted(capture.data)]
        values = (np.asarray(capture.data[name], float).tobytes() for name in sorted(capture.data))
        if (key := digest("".join(parts).encode() + b"".join(values))) not in self._keys:
            self._keys.append(key)
            self.captures.append(replace(capture, passed_over=tuple(self.failures)))
        return self._keys.index(key)

    def monitor(self, position: int, names: list[str]) -> None:
        capture = self.captures[position]
        self.captures[position] = replace(capture, monitors=[*capture.monitors, *names])

    def program(self, place: Place, engine: str, file: str, text: str, **rest: Any) -> Capture:
        """For a model in Stan or BUGS, which is in a file or else in `text`."""
        if file and not self.view.was_written(file):
            return Capture(
                place, engine, self.name_of(self.view.real(self.view.locate(file))), **rest
            )
        text = read_source(Path(self.view.locate(file))) if file else text
        suffix = {"stan": ".stan", "jags": ".bug"}[engine]
        return Capture(place, engine, generated=self.generated(suffix, text, place), **rest)

    def generated(self, suffix: str, text: str, call: Place, attachment: bytes = b"") -> Generated:
        """Each line is traced to the script's line that wrote it, or else to the call."""
        lines = text.split("\n")
        best: tuple[tuple[int, bool, int], dict[int, tuple[str, int]]] = ((0, False, 0), {})
        wanted = {at: keys for at, line in enumerate(lines) if (keys := _keys(line))}
        for file, own in self._lines.items():
            squeezed = list(map(_squeezed, own))
            for start in _starts(list(wanted.values()), squeezed):
                score, found = _follow(wanted, squeezed, start)
                before = file == call.file and start < call.line
                rank = score, before, start if before else -start
                if rank > best[0]:
                    best = rank, {at: (file, number) for at, number in found.items()}
        origins = (best[1].get(at, (call.file, call.line)) for at in range(len(lines)))
        places = [
            Place(*origin, line.strip()[:300]) for origin, line in zip(origins, lines, strict=True)
        ]
        return Generated(suffix, text, attachment, places)


def numbers_of(values: dict[str, Any]) -> Values:
    """Those that are arrays of numbers."""
    found = {}
    for name, value in values.items():
        try:
            array = np.array(value)
        except (ValueError, TypeError):
            continue
        if array.dtype.kind in "biuf":
            found[str(name)] = array
    return found


def _squeezed(line: str) -> str:
    """As R's deparsing and a user's own spelling have it in common."""
    return re.sub(r"""[\s;{}"']""", "", NUMBER.sub(lambda n: repr(float(n[0])), line))


def _keys(line: str) -> tuple[str, str] | None:
    """A statement in full, and up to its operator."""
    whole = _squeezed(re.split(r"#|//", line)[0])
    left = re.match(r".*?(~|<-|=)", whole)
    return (whole, left[0] if left else whole) if len(whole) > 2 else None


def _starts(wanted: list[tuple[str, str]], squeezed: list[str]) -> list[int]:
    for _, left in wanted:
        if found := [at for at, line in enumerate(squeezed) if left in line]:
            return found[:100]
    return []


def _follow(
    wanted: dict[int, tuple[str, str]], squeezed: list[str], start: int
) -> tuple[int, dict[int, int]]:
    score, found = 0, {}
    for at, (whole, left) in wanted.items():
        ahead = range(start, min(start + NEARBY, len(squeezed)))
        opens = re.compile(
            rf"(?<![\w.]){re.escape(left)}" if left[0].isalpha() else re.escape(left)
        )
        near = [
            number
            for number in ahead
            if whole in squeezed[number] or opens.search(squeezed[number])
        ]
        exact = [number for number in near[:2] if whole in squeezed[number]]
        if near:
            start = (exact or near)[0]
            score, found[at] = score + 1 + bool(exact), start + 1
    return score, found
