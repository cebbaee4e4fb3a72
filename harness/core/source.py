"""Places in a user's code."""

import linecache
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Place:
    file: str  # relative to the project
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def place_at(file: str | Path, line: int) -> Place:
    """`file` is absolute, or relative to the working directory, which is the project."""
    lines = linecache.getlines(str(file)) or read_source(Path(file)).split("\n")
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    return Place(os.path.relpath(file), line, text[:300])


def read_source(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")
