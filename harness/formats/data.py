"""Read a data file, whatever its format."""

import json
from functools import partial
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError
from harness.formats.cells import MAX_BYTES, TEXT, Cells
from harness.formats.delimited import Layout, find_layout
from harness.formats.files import check_bytes, encoding_of, open_text, reading
from harness.formats.json_file import is_json, load_json
from harness.formats.notation import decimal_mark
from harness.formats.r_dump import is_r_dump, read_r_dump
from harness.formats.table import Table

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
R_FILES = (".rds", ".rda", ".rdata")
TOTALS = {"total", "totals", "grand total", "sum"}
BLOCK_CELLS = 2**17


def read_table(path: Path) -> Table:
    """`book.xlsx:Sheet` names one sheet of a workbook."""
    book, colon, sheet = path.name.partition(":")
    if colon and book.lower().endswith(WORKBOOKS):
        path = path.with_name(book)
    with reading(path):
        check_bytes(path.stat().st_size, MAX_BYTES)
        if is_json(path):
            cells = _read_json(path)
        elif path.suffix.lower() in R_FILES:
            cells = resolve_name("harness.formats.r_values:read_r_values")(path)  # slow to import
        elif path.suffix.lower() in WORKBOOKS:
            from harness.formats.workbook import sheet_as_text

            cells = _read_rows(find_layout(sheet_as_text(path, sheet)))._replace(unit="row")
        elif is_r_dump(path, opened := partial(open_text, path, encoding_of(path))):
            cells = Cells(read_r_dump(opened))
        else:
            cells = _read_rows(find_layout(opened))
    return Table(path, *cells)


def _read_rows(layout: Layout) -> Cells:
    rows, names = layout.rows(), layout.names
    lines, blocks = [], []
    while block := list(islice(rows, max(1, BLOCK_CELLS // len(names)))):
        lines.append(np.array([line for line, _ in block]))
        blocks.append(
            [np.strings.strip(np.array(c, TEXT)) for c in zip(*(r for _, r in block), strict=True)]
        )
    if not lines:
        raise InputError(f"There are no rows below the header on line {layout.header_line}.")
    if any(column[-1].casefold().rstrip(":") in TOTALS for column in blocks[-1]):
        raise InputError(
            f"Line {lines[-1][-1]} looks like a row of totals, not data. Remove or rename it."
        )
    columns = {name: np.concatenate([block.pop(0) for block in blocks]) for name in names}
    marked = (  # the first of each kind in a column are enough to tell
        cell
        for column in columns.values()
        for mark in ".,"
        for cell in column[np.flatnonzero(np.strings.find(column, mark) >= 0)[: BLOCK_CELLS // 10]]
    )
    return Cells(columns, np.concatenate(lines), "line", decimal_mark(marked, layout.delimiter))


def _read_json(path: Path) -> Cells:
    entries = load_json(path, MAX_BYTES)
    if not isinstance(entries, dict) or not entries:
        raise InputError('The JSON should be an object of named values, like {"y": [1, 2]}.')
    return Cells({name: _json_cells(name, entries.pop(name)) for name in list(entries)})


def _json_cells(name: str, value: Any) -> Array:
    cells = np.array(value, dtype=object)
    flat = cells.reshape(-1)
    kinds = set(map(type, flat))
    if list in kinds:
        raise InputError(f"The entry '{name}' is ragged: its lists differ in length or depth.")
    if dict in kinds:
        raise InputError(f"The entry '{name}' holds an object, not numbers or labels.")
    if kinds in ({int}, {float}, {int, float}) and np.abs(flat).max() < 2**53:
        return cells.astype(float if float in kinds else np.int64)
    texts = (c.strip() if isinstance(c, str) else "" if c is None else json.dumps(c) for c in flat)
    return np.array(list(texts), TEXT).reshape(cells.shape)
