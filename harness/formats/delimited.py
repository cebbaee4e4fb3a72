"""Find the delimiter and header of a text table, and split it into rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import mode

from harness.core.errors import InputError
from harness.formats.files import Opener
from harness.formats.notation import LOGICAL, is_blank, is_numeric

Row = tuple[int, list[str]]  # a line number and its cells

DELIMITERS = "\t;,| "  # the first wins a tie
HEAD_LINES = 100  # how far down, and
HEAD_CELLS = 50  # how far across, the layout is judged from
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.I)


@dataclass(frozen=True)
class Layout:
    """Where a file's table is. Unnamed columns, such as R's row names, are left out."""

    opened: Opener
    delimiter: str
    header_line: int
    header: list[str]

    @property
    def names(self) -> list[str]:
        return [name for name in self.header if name]

    def rows(self) -> Iterator[Row]:
        """Each non-empty row below the header, with one unstripped cell for each name."""
        width = len(self.header)
        named = [place for place, name in enumerate(self.header) if name]
        with self.opened() as file:
            body = islice(file, self.header_line, None)
            for line, cells in _split(body, self.delimiter, self.header_line, strict=True):
                if len(cells) == width == len(named):
                    yield line, cells
                elif len(cells) >= width >= _extent(cells):
                    yield line, [cells[i] for i in named]
                elif not _is_comment(cells):
                    raise InputError(
                        f"Line {line} has {len(cells):,} cells, but the header on line "
                        f"{self.header_line} has {width:,}. Look for a cut-off line, a note, or a "
                        f"cell that holds {self.delimiter!r} and is not in quotes."
                    )


def find_layout(opened: Opener) -> Layout:
    """Take the delimiter that gives a row of names above the most numbers."""
    with opened() as file:
        head = list(islice(file, HEAD_LINES))
    if any("\0" in line for line in head):
        raise InputError("This is not text in an encoding that is read. Save it again as UTF-8.")
    delimiters = DELIMITERS
    if head and (hint := EXCEL_HINT.fullmatch(head[0])) and hint[1] in DELIMITERS:
        delimiters, head[0] = hint[1], ""
    if not any(line.strip(DELIMITERS + '"\n') for line in head):
        raise InputError(f"The file is empty, or its first {HEAD_LINES} lines are.")
    guesses = [guess for delimiter in delimiters if (guess := _guess(opened, head, delimiter))]
    if not guesses:
        raise InputError("No table was found. Look for an unclosed quote.")
    _, layout = max(guesses, key=lambda guess: guess[0])
    if all(map(is_numeric, layout.names)):
        raise InputError(f"Line {layout.header_line} holds numbers, not names. Add a header row.")
    name, count = Counter(layout.names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"The column '{name}' appears twice on line {layout.header_line}. "
            "The row directly above the values should give each column its own name."
        )
    return layout


def _guess(
    opened: Opener, head: list[str], delimiter: str
) -> tuple[tuple[int, ...], Layout] | None:
    """The layout if this is the delimiter, and a score of how well it fits."""
    try:
        rows = list(_split(head, delimiter, 0, strict=False))
    except InputError:
        return None
    if not rows:
        return None
    uncommented = [row for row in rows if not _is_comment(row[1])] or rows
    width = mode(_extent(cells) for _, cells in reversed(uncommented))
    # R's write.table gives its row names no header cell, so a header may be one cell short.
    names_above_values = [
        (line, cells)
        for (line, cells), (_, below) in pairwise(rows)
        if (_extent(cells) >= width or len(cells) == width - 1)
        and not _count_numbers(cells)
        and not _is_comment(below)
        and (_count_numbers(below) or any(cell and is_blank(cell) for cell in below))
    ]
    wide_enough = [row for row in uncommented if _extent(row[1]) >= width]
    line, cells = (names_above_values or wide_enough)[0]
    header = [cell.strip() for cell in cells[: _extent(cells)]]
    body = [row for row in uncommented if row[0] > line]
    if len(header) == width - 1 and _has_row_names(body, head, delimiter):
        header.insert(0, "")
    numbers = sum(_count_numbers(cells) for _, cells in body if len(cells) >= width)
    return (bool(names_above_values), numbers, width > 1), Layout(opened, delimiter, line, header)


def _has_row_names(body: list[Row], head: list[str], delimiter: str) -> bool:
    """Whether each row's extra cell is a row name, and not from a lost name or a split number."""
    quoted = all(head[line - 1].startswith('"') for line, _ in body)
    all_quoted = all(head[line - 1].count('"') >= 2 * len(cells) for line, cells in body)
    counting = all(cells[0] == str(row) for row, (_, cells) in enumerate(body, 1))
    return (quoted and not all_quoted) or (counting and delimiter != ",")


def _split(lines: Iterable[str], delimiter: str, skipped: int, *, strict: bool) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = skipped + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} has an unclosed or misplaced quote ({error}).") from error


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _count_numbers(cells: list[str]) -> int:
    values = (cell.strip() for cell in cells[:HEAD_CELLS])
    return sum(is_numeric(cell) or cell.lower() in LOGICAL for cell in values)


def _is_comment(cells: list[str]) -> bool:
    return cells[0] == "#" or cells[0].startswith(("# ", "##"))
