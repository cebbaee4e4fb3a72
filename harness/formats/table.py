"""A data file as named columns, checked as they are used."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError, suggest
from harness.formats.cells import TEXT
from harness.formats.files import FileError
from harness.formats.notation import LOGICAL, is_blank, is_numeric, to_number

MAX_WHOLE = 2**53  # above this, a float no longer holds every whole number
SAMPLE = 10_000  # cells


@dataclass(frozen=True)
class Table:
    """A file's `Cells`. Refusals name the file, the line or element, and the column."""

    path: Path
    columns: dict[str, Array] = field(repr=False)
    lines: Array | None = field(default=None, repr=False)
    unit: str = "line"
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
        filled = _filled(self.columns[self._resolve(name)])
        return 2 * sum(is_numeric(c) or c.lower() in LOGICAL for c in filled) < len(filled)

    def numbers(self, name: str, *, missing: bool = False) -> Array:
        """Finite numbers, as written: integers unless one has a point or an exponent, and booleans
        for TRUE and FALSE. With `missing`, blanks are NaN."""
        name = self._resolve(name)
        cells = self.columns[name]
        values = self._parsed(name) if cells.dtype.kind == TEXT else cells
        self._refuse(name, np.isinf(values), "is not finite")
        if not missing:
            self._refuse(name, np.isnan(values), "is blank, and a number is needed")
        return values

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
        return list(self.columns[self._resolve(name)].astype(TEXT).ravel())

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

    def _parsed(self, name: str) -> Array:
        cells = self.columns[name]
        filled = _filled(cells)
        logical = bool(filled) and all(cell.lower() in LOGICAL for cell in filled)

        def has(*marks: str) -> bool:
            return any((np.strings.find(cells, mark) >= 0).any() for mark in marks)

        values = None
        if self.decimal and not has("_", "." if self.decimal == "," else ","):
            with suppress(ValueError):  # NumPy's own conversion, for the usual cells
                plain = np.strings.replace(cells, ",", ".") if self.decimal == "," else cells
                blank = (cells == "NA") | (cells == "")
                values = (np.where(blank, "nan", plain) if blank.any() else plain).astype(float)
        if values is None:
            values = np.empty(cells.shape)
            for position, cell in enumerate(cells.ravel()):
                try:
                    text = LOGICAL.get(cell.lower(), cell) if logical else cell
                    values.flat[position] = to_number(text, self.decimal)
                except InputError as error:
                    raise self._refusal(name, position, str(error)) from None
        if not (np.abs(values) <= MAX_WHOLE).all() or (not logical and has(*".,eE")):
            return values
        return values.astype(bool if logical else np.int64)

    def _resolve(self, name: str) -> str:
        if (found := self.find(name)) is None:
            kind = "entry" if self.lines is None else "column"
            hint = suggest(name, self.columns)
            raise FileError(f"{self.path}: There is no {kind} '{name}'. {hint}")
        return found

    def _refuse(self, name: str, bad: Array, cause: str) -> None:
        """Refuse the first bad cell, if there is one."""
        if len(positions := np.flatnonzero(bad)):
            cell = self.columns[self._resolve(name)].ravel()[positions[0]]
            subject = f"'{cell}'" if cell != "" else "The cell"
            others = f" ({len(positions):,} such cells in all)" if len(positions) > 1 else ""
            raise self._refusal(name, int(positions[0]), f"{subject} {cause}{others}.")

    def _refusal(self, name: str, position: int, message: str) -> InputError:
        return FileError(f"{self.path}, {self._place(name, position)}: {message}")

    def _place(self, name: str, position: int) -> str:
        name = self._resolve(name)
        if self.lines is not None:
            return f"{self.unit} {self.lines[position]}, column '{name}'"
        index = ",".join(str(i + 1) for i in np.unravel_index(position, self.columns[name].shape))
        return f"element {index} of '{name}'" if index else f"entry '{name}'"


def _collated(text: str) -> tuple[str, str, str]:
    """Letters first, then accents, then small letters before capitals."""
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in parts if not unicodedata.combining(c)), parts, text.swapcase()


def _filled(cells: Array) -> list[str]:
    """Some of them: enough to tell what kind of column it is."""
    spread = cells.ravel()[:: max(1, cells.size // SAMPLE)].astype(TEXT).tolist()
    return [cell for cell in spread if not is_blank(cell)]
