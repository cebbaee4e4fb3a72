"""A data file as named columns, checked as they are used."""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError, suggest
from harness.formats.delimited import find_layout
from harness.formats.files import FileError, check_bytes, reading
from harness.formats.json_file import is_json, load_json
from harness.formats.notation import LOGICAL, decimal_mark, is_blank, is_numeric, to_number
from harness.formats.r_dump import is_r_dump, read_r_dump

MAX_BYTES = 20 * 10**6
MAX_WHOLE = 2**53  # above this, a float no longer holds every whole number
FRACTIONAL = re.compile(r"[.,eE]")
TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Table:
    """Columns of stripped text. Refusals name the file, the line or element, and the column."""

    path: Path
    columns: dict[str, Array] = field(repr=False)
    lines: list[int] | None = field(default=None, repr=False)  # of each row; JSON has none
    decimal: str = "."

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def rows(self) -> int | None:
        return None if self.lines is None else len(self.lines)

    def find(self, *names: str) -> str | None:
        """The first of `names` present exactly, or else uniquely but for case and padding."""
        for name in names:
            if name in self.columns:
                return name
        for name in names:
            alike = [own for own in self.columns if own.casefold() == name.strip().casefold()]
            if len(alike) == 1:
                return alike[0]
        return None

    def is_text(self, name: str) -> bool:
        """Whether most of the filled cells are not numbers."""
        filled = [cell for cell in self.labels(name) if not is_blank(cell)]
        return 2 * sum(is_numeric(c) or c.lower() in LOGICAL for c in filled) < len(filled)

    def numbers(self, name: str, *, missing: bool = False) -> Array:
        """Finite numbers, as written: integers unless one has a point or an exponent, and booleans
        for TRUE and FALSE. With `missing`, blanks are NaN."""
        name = self._resolve(name)
        values = np.empty(self.columns[name].shape)
        flat = values.reshape(-1)
        cells = self.labels(name)
        logical = _is_logical(cells)
        for position, cell in enumerate(cells):
            try:
                flat[position] = to_number(
                    LOGICAL.get(cell.lower(), cell) if logical else cell, self.decimal
                )
            except InputError as error:
                raise self._refusal(name, position, str(error)) from None
        self._refuse(name, np.isinf(values), "is not finite")
        if not missing:
            self._refuse(name, np.isnan(values), "is blank, and a number is needed")
        if not (np.abs(values) <= MAX_WHOLE).all():
            return values
        return values.astype(
            bool if logical else float if FRACTIONAL.search("".join(cells)) else np.int64
        )

    def counts(self, name: str, *, at_most: str | None = None, missing: bool = False) -> Array:
        """Whole numbers from 0 up to the column `at_most`."""
        values = self.numbers(name, missing=missing)
        self._refuse(name, values < 0, "is negative, so it is not a count")
        self._refuse(name, values % 1 > 0, "is not a whole number, so it is not a count")
        self._refuse(name, values > MAX_WHOLE, "is too large for a count")
        if at_most is not None:
            limits = self.numbers(at_most, missing=missing)
            if limits.shape not in ((), values.shape):
                raise FileError(
                    f"{self.path}: '{name}' has shape {values.shape}, "
                    f"but its limit '{at_most}' has shape {limits.shape}."
                )
            self._refuse(name, values > limits, f"is more than its '{self._resolve(at_most)}'")
        return values if np.isnan(values).any() else values.astype(np.int64)

    def positives(self, name: str, *, missing: bool = False) -> Array:
        values = self.numbers(name, missing=missing)
        self._refuse(name, values <= 0, "is not above zero")
        return values

    def levels(self, name: str) -> Array:
        """Text as indices from 1, in the alphabetical order that R's `factor()` gives."""
        cells = self.labels(name)
        self._refuse(
            name, np.array([is_blank(cell) for cell in cells]), "is blank, so it is no index"
        )
        index = {level: at for at, level in enumerate(sorted(set(cells), key=_collated), 1)}
        return np.reshape([index[cell] for cell in cells], self.columns[self._resolve(name)].shape)

    def labels(self, name: str) -> list[str]:
        return list(self.columns[self._resolve(name)].flat)

    def keys(self, name: str) -> list[str]:
        """Labels that each identify one row."""
        first: dict[str, int] = {}
        for position, key in enumerate(self.labels(name)):
            if is_blank(key):
                raise self._refusal(name, position, "The key is blank.")
            if first.setdefault(key, position) != position:
                earlier = self._place(name, first[key])
                raise self._refusal(name, position, f"'{key}' is a duplicate of {earlier}.")
        return list(first)

    def matching(self, other: "Table", key: str) -> list[int]:
        """For each row, the row of `other` with the same key. Both must hold the same keys."""
        ours, theirs = self.keys(key), other.keys(key)
        sides = (self, ours, other, set(theirs)), (other, theirs, self, set(ours))
        for table, keys, partner, known in sides:
            unmatched = np.array([each not in known for each in keys])
            table._refuse(key, unmatched, f"has no match in {partner.path}")
        row_of = {each: row for row, each in enumerate(theirs)}
        return [row_of[each] for each in ours]

    def _resolve(self, name: str) -> str:
        if (found := self.find(name)) is None:
            kind = "entry" if self.lines is None else "column"
            hint = suggest(name, self.columns)
            raise FileError(f"{self.path}: There is no {kind} '{name}'. {hint}")
        return found

    def _refuse(self, name: str, bad: Array, cause: str) -> None:
        """Refuse the first bad cell, if there is one."""
        if len(positions := np.flatnonzero(bad)):
            cell = self.labels(name)[positions[0]]
            subject = f"'{cell}'" if cell else "The cell"
            others = f" ({len(positions):,} such cells in all)" if len(positions) > 1 else ""
            raise self._refusal(name, int(positions[0]), f"{subject} {cause}{others}.")

    def _refusal(self, name: str, position: int, message: str) -> InputError:
        return FileError(f"{self.path}, {self._place(name, position)}: {message}")

    def _place(self, name: str, position: int) -> str:
        name = self._resolve(name)
        if self.lines is not None:
            return f"line {self.lines[position]}, column '{name}'"
        index = ",".join(str(i + 1) for i in np.unravel_index(position, self.columns[name].shape))
        return f"element {index} of '{name}'" if index else f"entry '{name}'"


def _collated(text: str) -> tuple[str, str, str]:
    """Letters first, then accents, then small letters before capitals."""
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in parts if not unicodedata.combining(c)), parts, text.swapcase()


def _is_logical(cells: list[str]) -> bool:
    return bool(cells) and all(cell.lower() in LOGICAL or is_blank(cell) for cell in cells)


def read_table(path: Path) -> Table:
    """Read a delimited text table, or a JSON object or R dump whose entries act as columns."""
    with reading(path):
        if is_json(path):
            return _read_json(path)
        check_bytes(path.stat().st_size, MAX_BYTES)
        return Table(path, read_r_dump(path)) if is_r_dump(path) else _read_delimited(path)


def _read_delimited(path: Path) -> Table:
    layout = find_layout(path)
    rows = {line: [cell.strip() for cell in cells] for line, cells in layout.rows()}
    if not rows:
        raise InputError(f"There are no rows below the header on line {layout.header_line}.")
    last = max(rows)
    if any(cell.casefold().rstrip(":") in TOTALS for cell in rows[last]):
        raise InputError(f"Line {last} looks like a row of totals, not data. Remove or rename it.")
    columns = dict(zip(layout.names, np.array(list(rows.values()), dtype=object).T, strict=True))
    decimal = decimal_mark(chain.from_iterable(rows.values()), layout.delimiter)
    return Table(path, columns, list(rows), decimal)


def _read_json(path: Path) -> Table:
    entries = load_json(path, MAX_BYTES, number=str)
    if not isinstance(entries, dict) or not entries:
        raise InputError('The JSON should be an object of named values, like {"y": [1, 2]}.')
    return Table(path, {name: _json_cells(name, value) for name, value in entries.items()})


def _json_cells(name: str, value: Any) -> Array:
    cells = np.array(value, dtype=object)
    flat = cells.reshape(-1)
    for position, cell in enumerate(flat):
        if isinstance(cell, list):
            raise InputError(f"The entry '{name}' is ragged: its lists differ in length or depth.")
        if isinstance(cell, dict):
            raise InputError(f"The entry '{name}' holds an object, not numbers or labels.")
        flat[position] = json.dumps(cell) if isinstance(cell, bool) else (cell or "").strip()
    return cells
