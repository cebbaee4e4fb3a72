"""Parse many lines of numbers with NumPy's C parser, a block at a time to spare memory."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError
from harness.formats.notation import to_number

Line = tuple[int, str]  # a line's number and text

BLOCK_VALUES = 2**17


def in_blocks(lines: Iterable[Line], width: int) -> Iterator[tuple[slice, list[Line]]]:
    """Runs of lines, each with the rows that it takes up."""
    start, rest = 0, iter(lines)
    while block := list(islice(rest, max(1, BLOCK_VALUES // width))):
        yield slice(start, start + len(block)), block
        start += len(block)


def parse_lines(
    lines: list[Line], names: list[str], delimiter: str | None, decimal: str = "."
) -> Array:
    """An array shaped (line, name), with NaN for blanks. A `delimiter` of None is any space."""
    texts = [text for _, text in lines]
    if decimal == "." or not any("." in text for text in texts):
        if decimal == ",":
            texts = [text.replace(",", ".") for text in texts]
        # R's NA is common enough to keep on the fast path.
        with suppress(ValueError):
            texts = [text.replace("NA", "nan") for text in texts]
            values = np.loadtxt(texts, delimiter=delimiter, comments=None, ndmin=2)
            if values.shape == (len(lines), len(names)):
                return values
    return np.array([_by_cell(line, text.split(delimiter), names, decimal) for line, text in lines])


def parse_cell(line: int, name: str, cell: str, decimal: str) -> float:
    try:
        return to_number(cell.strip(), decimal)
    except InputError as error:
        raise InputError(f"Line {line}, column '{name}': {error}") from None


def _by_cell(line: int, cells: list[str], names: list[str], decimal: str) -> list[float]:
    if len(cells) != len(names):
        raise InputError(f"Line {line} has {len(cells):,} cells, not {len(names):,}.")
    return [parse_cell(line, name, cell, decimal) for name, cell in zip(names, cells, strict=True)]
