"""Data in R's dump format, as BUGS examples, JAGS and older Stan keep it. No R is started."""

import re
from pathlib import Path

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError
from harness.formats.files import open_text

ASSIGNMENT = re.compile(r"""^[ \t]*["'`]?([\w.]+)["'`]?\s*(?:<-|=)""", re.MULTILINE)
ARRAY = re.compile(r"structure\((?:\.Data=)?(.*),(?:\.Dim|dim)=(.*)\)")
WRAPPER = re.compile(r"(?:c|as\.integer|as\.double|as\.numeric)\((.*)\)")
RANGE = re.compile(r"(-?\d{1,6}):(-?\d{1,6})")


def is_r_dump(path: Path) -> bool:
    return path.suffix.lower() in (".r", ".rdump")


def read_r_dump(path: Path) -> dict[str, Array]:
    """Each value's cells as text. Arrays are column-major, as R reads them."""
    with open_text(path) as file:
        text = re.sub(r"#.*", "", file.read())
    starts = [m for m in ASSIGNMENT.finditer(text) if m[1] not in (".Dim", ".Data", "dim")]
    if not starts or text[: starts[0].start()].strip():
        raise InputError("This should be R's dump format: lines such as y <- c(1, 2, 3).")
    values = {}
    for start, end in zip(starts, [*(m.start() for m in starts[1:]), len(text)], strict=True):
        try:
            if start[1] in values:
                raise ValueError("it is given twice")
            values[start[1]] = _value(re.sub(r"\s*([,()=:;])\s*", r"\1", text[start.end() : end]))
        except ValueError as error:
            line = text.count("\n", 0, start.start()) + 1
            raise InputError(f"'{start[1]}' on line {line} cannot be read: {error}.") from None
    return values


def _value(text: str) -> Array:
    text = text.strip().removesuffix(";")
    if array := ARRAY.fullmatch(text):
        return _value(array[1]).reshape([int(size) for size in _value(array[2]).flat], order="F")
    if (inner := WRAPPER.fullmatch(text)) and not text.startswith("c("):
        return _value(inner[1])
    if inner:
        return np.array(
            [cell for part in inner[1].split(",") for cell in _value(part).flat], object
        )
    if ends := RANGE.fullmatch(text):
        first, last = int(ends[1]), int(ends[2])
        return np.linspace(first, last, abs(last - first) + 1, dtype=int).astype(str).astype(object)
    if not re.fullmatch(r"[\w.+-]+", text):
        raise ValueError("only numbers, c(), ranges and structure(..., .Dim) are understood")
    return np.array({"T": "TRUE", "F": "FALSE"}.get(text, text.removesuffix("L")), object)
