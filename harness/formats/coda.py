"""CODA files from JAGS and BUGS: an index, and for each chain a file of iterations and values."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from harness.core.columns import from_columns
from harness.core.draws import Array, Draws
from harness.core.errors import InputError
from harness.core.limits import check_size
from harness.formats.bulk import Line, parse_lines
from harness.formats.files import open_text, reading

INDEX_NAME = re.compile(r"(.*?)(?:index\.txt|\.ind)", re.I)
INDEX_LINE = re.compile(r'"?(.+?)"?\s+(\d{1,18})\s+(\d{1,18})')


def is_coda_index(path: Path) -> bool:
    return bool(INDEX_NAME.fullmatch(path.name))


def chain_files(index: Path) -> list[Path]:
    """The files named after an index: `CODAchain1.txt`, `coda1.txt` or `line1.out`."""
    stem = re.escape(INDEX_NAME.sub(r"\1", index.name))
    name = re.compile(rf"{stem}((chain)?[1-9]\d*\.txt|chain\.txt|\d*\.out)", re.I)
    paths = [path for path in index.parent.iterdir() if name.fullmatch(path.name)]
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def read_coda(index: Path) -> Draws:
    with reading(index):
        names, length = _read_index(index)
        if not (paths := chain_files(index)):
            raise InputError("There are no chain files, such as CODAchain1.txt, beside this index.")
        check_size(len(paths) * len(names) * length)
        values = np.empty((len(paths), len(names), length))
        for path, out in zip(paths, values, strict=True):
            with reading(path):
                _read_chain(path, names, out)
        return from_columns(names, values.transpose(0, 2, 1))


def _read_index(path: Path) -> tuple[list[str], int]:
    """The variables in the order that the chain files hold them, and the draws of each."""
    spans = []
    with open_text(path) as file:
        for line, text in enumerate(file, 1):
            if match := INDEX_LINE.fullmatch(text.strip()):
                spans.append((int(match[2]), int(match[3]), match[1]))
            elif text.strip():
                raise InputError(f"Line {line} should hold a name, a first row and a last row.")
    if not spans:
        raise InputError("The index is empty.")
    spans.sort()
    length, end = spans[0][1], 0
    for first, last, name in spans:
        if first != end + 1 or last < first:
            raise InputError(f"'{name}' has rows {first} to {last}, but row {end + 1} is next.")
        if last - end != length:
            raise InputError(
                f"'{name}' has {last - end:,} draws, but '{spans[0][2]}' has {length:,}. "
                "Monitor every variable over the same iterations."
            )
        end = last
    return [name for _, _, name in spans], length


def _read_chain(path: Path, names: list[str], out: Array) -> None:
    lines = _complete_lines(path)
    for i, name in enumerate(names):
        block = list(islice(lines, out.shape[1]))
        if len(block) < out.shape[1]:
            raise InputError(f"The file is cut off: it ends before the last draw of '{name}'.")
        iterations, out[i] = parse_lines(block, ["iteration", name], None).T
        if i == 0:
            expected = iterations
        if not np.array_equal(iterations, expected) or not (np.diff(iterations) > 0).all():
            raise InputError(
                f"The iterations of '{name}', from line {block[0][0]}, are out of order or are "
                "not those of the other variables. Does the index belong to this file?"
            )
    if extra := next(lines, None):
        raise InputError(f"Line {extra[0]} is beyond the index's last row. Is the index cut off?")


def _complete_lines(path: Path) -> Iterator[Line]:
    with open_text(path) as file:
        for line, text in enumerate(file, 1):
            if text.isspace():
                continue
            if not text.endswith("\n"):
                raise InputError(f"Line {line} has no line end, so its value may be cut off.")
            yield line, text
