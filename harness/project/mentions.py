"""What a model's code asks of its data, judged from its text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness.engines import ENGINES
from harness.project import schema
from harness.project.sources import needed_files

LEFT_SIDE = re.compile(r"([A-Za-z][\w.]*)\s*(?:\[[^~<\n;]*\])?\s*\)?\s*(~|<-)")


@dataclass
class Mentions:
    """Under the model's names."""

    words: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # on the left, in BUGS code
    complete: set[str] = field(default_factory=set)  # used by code that would misread a blank

    def allow_blanks(self, name: str, axes: int) -> bool:
        """In BUGS, a blank response is unknown, and blanks pad the rows of a ragged array."""
        padded, alike = axes > 1 and bool(self.declared), {name, name.lower(), name.upper()}
        return name not in self.complete and (padded or bool(alike & self.declared))


def mentions_of(
    root: Path, specs: Iterable[schema.ImplementationSpec], hooks: Iterable[str]
) -> Mentions:
    found = Mentions(_words(_text(root, hooks)))
    for spec in (spec for spec in specs if not ENGINES[spec.engine].stored):
        text, public = _text(root, [spec.file]), {own: name for name, own in spec.rename.items()}
        words = _words(text)
        found.words |= words | {*spec.rename}
        if not ENGINES[spec.engine].imputes:
            words = {public.get(word, word) for word in words}
            found.complete |= {word for word in words if f"{word}_missing" not in words}
        elif not spec.file.endswith(".py"):
            found.declared |= {public.get(name, name) for name, _ in LEFT_SIDE.findall(text)}
    return found


def _text(root: Path, files: Iterable[str]) -> str:
    present = needed_files(root, [file for file in files if (root / file).is_file()])
    return " ".join((root / file).read_text("utf-8", "replace") for file in present)


def _words(text: str) -> set[str]:
    """Every name but a function's, whole and split at dots: `tau.c` is one name in R."""
    text = re.sub(r"\b\w+\(", "(", text)
    return set(re.findall(r"[\w.]+", text) + re.findall(r"\w+", text))
