"""Which of a project's files a source needs, judged from its text.

These go into cache keys and travel to a cluster. Whatever this misses is still caught for the
cache, because a task also records the files it really opens.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.core.source import read_source

CODE = {".py", ".r", ".ipynb", ".rmd", ".qmd", ".bug", ".bugs", ".jags", ".stan", ".stanfunctions"}
MENTION = re.compile(r"""["']([^"'\n]{1,200})["']|#include\s+<?([^\s>"]+)""")
IMPORT = re.compile(r"^\s*(?:from\s+\.*([\w.]*)\s+)?import\s+(\([^)]*\)|.*)", re.MULTILINE)


def needed_files(root: Path, names: Iterable[str]) -> tuple[str, ...]:
    """These files and folders, and all that they include, import or name, relative to `root`."""
    found: dict[Path, None] = {}
    waiting = [root / name for name in names]
    folders = dict.fromkeys([*(path.parent for path in waiting), root])
    while waiting:
        path = Path(os.path.normpath(waiting.pop(0)))
        if path.is_dir():
            waiting += sorted(path.iterdir())
        elif path not in found:
            found[path] = None
            if path.suffix.lower() in CODE:
                for name in _mentions(path):
                    waiting += _existing(name, [path.parent, *folders])
    return tuple(os.path.relpath(path, root) for path in found)


def _mentions(path: Path) -> Iterator[str]:
    text = read_source(path)
    for quoted, included in MENTION.findall(text):
        yield quoted or included
    for package, names in IMPORT.findall(text) if path.suffix in (".py", ".ipynb", ".qmd") else ():
        for name in re.findall(r"[\w.]+", names):
            parts = f"{package}.{name}".strip(".").split(".")
            for depth in range(1, len(parts) + 1) if parts[0] != "harness" else ():
                yield "/".join(parts[:depth]) + ".py"
                yield "/".join(parts[:depth]) + "/__init__.py"


def _existing(name: str, folders: list[Path]) -> list[Path]:
    with suppress(OSError, ValueError):  # most quoted text is no path at all
        if not Path(name).is_absolute():
            return [folder / name for folder in folders if (folder / name).is_file()]
    return []
