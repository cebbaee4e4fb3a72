"""Places in a user's code."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CELL = "# Cell"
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


ORIGINS: dict[str, list[Place]] = {}  # of each line of the files that this process made of scripts


def relocated(message: str) -> str:
    """With the user's own file and lines in place of one that we made."""
    for file, origins in ORIGINS.items():

        def origin(found: re.Match[str], file: str = file) -> str:
            place = place_at(file, int(found[2]))
            return f"{place.file}{found[1]}{place.line}"

        message = re.sub(
            rf"{re.escape(file)}('?,? line |: syntax error on line )(\d+)", origin, message
        )
        message = message.replace(file, origins[0].file)
    return message


def place_at(file: str | Path, line: int) -> Place:
    """`file` is absolute, or relative to the working directory, which is the project."""
    if origins := ORIGINS.get(os.path.realpath(file)):
        return origins[min(line, len(origins)) - 1]
    lines = _lines(os.path.realpath(file))
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    return Place(os.path.relpath(file), line, text[:300])


def assignments_behind(place: Place, skipped: Collection[Place]) -> list[Place]:
    """The lines of its file that assign to the names that it uses, and to theirs in turn."""
    assigned: dict[str, list[Place]] = {}
    for number, text in enumerate(_lines(os.path.realpath(place.file)), 1):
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
    """A notebook's is its code, cell after cell."""
    text = path.read_text("utf-8-sig", "replace")
    if path.suffix.lower() != ".ipynb":
        return text
    cells = ["".join(c["source"]) for c in json.loads(text)["cells"] if c["cell_type"] == "code"]
    return "\n".join(f"{CELL} {number}\n{cell}" for number, cell in enumerate(cells, 1))


@cache
def _lines(file: str) -> list[str]:
    return read_source(Path(file)).split("\n") if Path(file).is_file() else []
