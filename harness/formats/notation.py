"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from math import nan

from harness.core.errors import InputError

BLANKS = {"", "na", "nan", "-nan", "+nan", "n/a", "#n/a", "<na>", "null"}
LOGICAL = {"true": "1", "false": "0"}
NUMBER = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.I | re.A)
# Digits in threes. With a single mark, as in 1,234, that may be a decimal too.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '\u2019\u00a0\u202f]\d{3})+([.,]\d+)?")


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS


def is_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even if it cannot be read safely."""
    cell = cell.replace("−", "-")
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The mark that a file's numbers show to be its decimal one, or "" if they leave doubt."""
    marked = [cell for cell in cells if ("." in cell or "," in cell) and NUMBER.fullmatch(cell)]
    proven = {"," if "," in cell else "." for cell in marked if not GROUPED.fullmatch(cell)}
    if len(proven) == 1:
        return proven.pop()
    commas_likely = delimiter == ";" or any("," in cell for cell in marked)
    return "" if commas_likely and delimiter != "," else "."


def to_number(cell: str, decimal: str) -> float:
    """The value of a stripped cell, NaN for a blank. `decimal` comes from `decimal_mark`."""
    if is_blank(cell):
        return nan
    text = cell.replace("−", "-")
    plain = NUMBER.fullmatch(text)
    if GROUPED.fullmatch(text) and not (plain and decimal and decimal in text):
        cause = "could be a decimal or have" if plain else "has"
        raise InputError(
            f"'{cell}' {cause} a thousands separator. "
            "Save the file comma-separated, with decimal points and no thousands separators."
        )
    if not plain:
        raise InputError(f"'{cell[:40]}' is not a number.")
    return float(text.replace(",", "."))
