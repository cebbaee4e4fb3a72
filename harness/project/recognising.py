"""Tell from a file what it is: a script, one engine's model file, or stored draws."""

import re
from pathlib import Path

from harness.core.source import read_source
from harness.engines import ENGINES
from harness.formats.files import decoding, reading
from harness.project import schema
from harness.project.sources import needed_files
from harness.scripts.text import SUFFIXES, fits_a_model, language_of, split_choice, without_comments

STORED = next(name for name, engine in ENGINES.items() if engine.stored)
MAX_CODE = 10**7  # bytes


def engine_of(path: Path) -> str:
    """Whose model file it is. Empty for code that is none, and `STORED` for anything else."""
    suffix = path.suffix.lower()
    if path.is_file() and path.stat().st_size < MAX_CODE:
        text = without_comments(read_source(path))
        for name, engine in ENGINES.items():
            if any(suffix in suffixes and re.search(mark, text) for suffixes, mark in engine.marks):
                return name
    return "" if suffix in SUFFIXES else STORED


def is_script(root: Path, spec: schema.ImplementationSpec, *, has_data: bool) -> bool:
    """A model file may also fit itself, as under `if __name__ == "__main__"`. Its data decides."""
    file, choice = split_choice(spec.file)
    path = root / file
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        return False
    with reading(path), decoding("a notebook"):
        read_source(path)
        own, language = engine_of(path), language_of(path)
    if choice or not (own or spec.engine) or path.suffix.lower() not in (".r", ".py"):
        return True
    if not ENGINES[spec.engine or own].compiles or (own and has_data and language == "python"):
        return False
    code = (
        name for name in needed_files(root, [file]) if name.lower().endswith(path.suffix.lower())
    )
    text = "\n".join(read_source(root / name) for name in code)
    builds = not has_data and re.search(r"\b(nimbleModel|MCMC)\(", without_comments(text))
    return bool(builds) or fits_a_model(text, language)
