"""A sheet of an Excel or OpenDocument workbook, as the text table that it would be saved as."""

import csv
import io
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from harness.core.errors import InputError, listing, suggest
from harness.formats.files import Opener, decoding


def sheet_as_text(path: Path, name: str) -> Opener:
    """Without a name, the workbook must have one sheet in use."""
    with decoding("a workbook"), CalamineWorkbook.from_path(path) as book:
        if name and name not in book.sheet_names:
            raise InputError(f"There is no sheet '{name}'. {suggest(name, book.sheet_names)}")
        shown = (
            each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        )
        sheets = [
            book.get_sheet_by_name(each, load_merged_cells=False)
            for each in ([name] if name else shown)
        ]
        used = [sheet for sheet in sheets if sheet.height]
        used = list(filter(_has_numbers, used)) or used  # and not only notes
        if len(used) > 1:
            names = [sheet.name for sheet in used]
            raise InputError(
                f"It has the sheets {listing(names)}. Choose one, as in {path.name}:{names[0]}."
            )
        text = io.StringIO()
        for sheet in used:
            rows = sheet.to_python(skip_empty_area=False)
            csv.writer(text, lineterminator="\n").writerows(map(_text, row) for row in rows)
    return lambda: io.StringIO(text.getvalue())


def _has_numbers(sheet: CalamineSheet) -> bool:
    return any(isinstance(cell, int | float) for row in sheet.to_python(nrows=100) for cell in row)


def _text(cell: object) -> str:
    """A workbook does not tell 3 from 3.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())
