"""Data as `saveRDS` and `save` write it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rdata.parser import RObjectType

from harness.core.draws import Array
from harness.core.errors import InputError
from harness.formats.cells import TEXT, Cells
from harness.formats.files import decoding
from harness.formats.r_objects import Node, is_workspace, load_r


def read_r_values(path: Path) -> Cells:
    """Lists and data frames give their members. A lone vector is named after its file."""
    root = load_r(path)
    with decoding("an R data file"):
        objects = root.members if is_workspace(root) else [(path.stem, root)]
        columns: dict[str, Array] = {}
        for name, value in (found for each in objects for found in _values(*each)):
            earlier = columns.setdefault(name, value)
            if not np.array_equal(earlier, value, equal_nan=value.dtype == earlier.dtype == float):
                raise InputError(f"'{name}' is given twice, with different values.")
        if not columns:
            raise InputError("It holds no vector, array, named list or data frame.")
        frame = len(objects) == 1 and "data.frame" in objects[0][1].classes
    return Cells(
        columns, np.arange(len(next(iter(columns.values())))) + 1 if frame else None, "row"
    )


def _values(name: str, node: Node, *, column: bool = False) -> Iterator[tuple[str, Array]]:
    """A factor gives its codes, as it does in JAGS and NIMBLE."""
    if (
        node.kind is RObjectType.VEC and set(node.classes) <= {"list"}
    ) or "data.frame" in node.classes:
        for own, member in node.members:
            yield from _values(own, member, column=bool(node.classes)) if own else ()
    elif not name.startswith(".") and (node.is_numeric or node.kind is RObjectType.STR):
        value = node.numbers if node.is_numeric else node.shaped(np.array(node.strings, TEXT))
        if node.is_numeric and (np.abs(value) < 2**53).all() and not (value % 1).any():
            value = value.astype(
                bool if node.kind is RObjectType.LGL else np.int64
            )  # as dump() would
        yield name, value.reshape(()) if value.shape == (1,) and not column else value
