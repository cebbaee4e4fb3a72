"""What every reader of data gives."""

from typing import NamedTuple

from harness.core.draws import Array

TEXT = "T"  # NumPy's strings of any length
MAX_BYTES = 10**9


class Cells(NamedTuple):
    columns: dict[str, Array]  # of stripped `TEXT`, or of numbers if the format has them
    lines: Array | None = None  # of each row, if the file is a table
    unit: str = "line"  # what those count
    decimal: str = "."
