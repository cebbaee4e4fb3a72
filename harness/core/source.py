"""Places in a user's code."""

import linecache
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

NAME = r"[^\W\d][\w.]*"
# As in `x = `, `x[i] <- `, `logit(x[i]) <- ` and `vector[N] x = `.
TYPE_OR_LINK = r"\w+(?:<[^>]*>)?(?:\[[^]]*\])? +|\w+\("
ASSIGNMENT = re.compile(rf"\s*(?:{TYPE_OR_LINK}){{0,2}}({NAME})(?:\[.*?\])?(?:\)? *<-| +[-+*/]?= )")


@dataclass(frozen=True)
class Place:
    file: str  # relative to the project
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Rewrite:
    """A line that an engine was given in another form."""

    file: str
    line: int
    written: str
    run: str  # empty if the line was dropped
    why: str


def place_at(file: str | Path, line: int) -> Place:
    """`file` is absolute, or relative to the working directory, which is the project."""
    lines = linecache.getlines(str(file)) or read_source(Path(file)).split("\n")
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    return Place(os.path.relpath(file), line, text[:300])


def assignments_behind(place: Place, skipped: Collection[Place]) -> list[Place]:
    """The lines of its file that assign to the names that it uses, and to theirs in turn."""
    assigned: dict[str, list[Place]] = {}
    for number, text in enumerate(read_source(Path(place.file)).split("\n"), 1):
        if (match := ASSIGNMENT.match(text)) and (
            line := place_at(place.file, number)
        ) not in skipped:
            assigned.setdefault(match[1], []).append(line)
    found = [place]
    for each in found:
        for name in re.findall(NAME, each.text):
            found += [line for line in assigned.get(name, []) if line not in found]
    return found[1:]


def read_source(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")
