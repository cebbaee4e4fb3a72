"""Draws saved from R by `saveRDS` or `save`, read without starting R.

This walks rdata's parsed tree. Its converter would stumble on the functions and models that share
a workspace with the draws, and would merge chains that have the same name.
"""

import warnings
from pathlib import Path

import numpy as np
from rdata.parser import RObject, RObjectType, parse_file

from harness.core.columns import from_columns
from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing
from harness.core.limits import check_size
from harness.formats.chains import check_lengths, column_places, with_stats
from harness.formats.files import decoding

NUMERIC = (RObjectType.REAL, RObjectType.INT, RObjectType.LGL)
STACKED = {"CHAIN", "chain", ".chain", "chain__"}  # marks several chains in one matrix


def read_r_data(path: Path) -> Draws:
    # rdata warns when a file's extension does not match its content, and reads it all the same.
    with decoding("an R data file"), warnings.catch_warnings(action="ignore"):
        return _assemble(_only_fit(parse_file(path).object))


def _assemble(chains: list[RObject]) -> Draws:
    labels = [f"chain {number}" for number in range(1, len(chains) + 1)]
    names = [_dimnames(chain)[1] for chain in chains]
    if stacked := STACKED.intersection(names[0]):
        raise InputError(
            f"The matrix has a '{stacked.pop()}' column, so its chains are stacked. "
            "Save an mcmc.list, or use write.csv()."
        )
    places = column_places(dict(zip(labels, names, strict=True)))
    matrices = [_matrix(chain) for chain in chains]
    check_lengths({label: len(matrix) for label, matrix in zip(labels, matrices, strict=True)})
    check_size(sum(matrix.size for matrix in matrices))
    values = np.empty((len(chains), *matrices[0].shape))
    for out, columns, matrix in zip(values, places, matrices, strict=True):
        out[:, columns] = matrix
    return with_stats(from_columns(names[0], values))


def _only_fit(root: RObject) -> list[RObject]:
    objects = _pairs(root) if root.info.type is RObjectType.LIST else {"": root}
    fits = {name: chains for name, each in objects.items() if (chains := _chains(each))}
    if len(fits) > 1:
        raise InputError(f"Several objects could be draws: {listing(fits)}. Save one by itself.")
    if not fits:
        raise InputError(
            "There are no MCMC draws here. Expected an mcmc.list, a matrix with column names, a "
            "list of those, or runMCMC's result. Save a data frame of draws with write.csv()."
        )
    return fits.popitem()[1]


def _chains(node: RObject) -> list[RObject]:
    """The matrices of draws that an object holds: none if it is something else."""
    if node.info.type is not RObjectType.VEC:
        return [node] if _is_chain(node) else []
    names = _strings(_pairs(node.attributes).get("names"))
    if "samples" in names:
        return _chains(node.value[names.index("samples")])
    return list(node.value) if all(map(_is_chain, node.value)) else []


def _is_chain(node: RObject) -> bool:
    """Named rows mark a summary, and another class may lay its chains out in another way."""
    classes = set(_strings(_pairs(node.attributes).get("class")))
    if node.info.type not in NUMERIC or not classes <= {"mcmc", "matrix", "array"}:
        return False
    rows, columns = _dimnames(node)
    return bool(columns) and all(row[:1].isdigit() and row[-1].isdigit() for row in rows)


def _dimnames(node: RObject) -> tuple[list[str], list[str]]:
    dimnames = _pairs(node.attributes).get("dimnames")
    if dimnames is None or len(dimnames.value) != 2:
        return [], []
    return _strings(dimnames.value[0]), _strings(dimnames.value[1])


def _matrix(node: RObject) -> Array:
    shape = tuple(_pairs(node.attributes)["dim"].value)
    cells: Array = np.ma.filled(node.value.astype(float, copy=False), np.nan)  # integer NA
    return cells.reshape(shape, order="F")


def _pairs(node: RObject | None) -> dict[str, RObject]:
    """A pairlist's entries: a workspace's objects, or an object's attributes."""
    entries = {}
    while node is not None and node.info.type is RObjectType.LIST and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        entries[symbol.value.value.decode()], node = node.value
    return entries


def _strings(node: RObject | None) -> list[str]:
    if node is None or node.info.type is not RObjectType.STR:
        return []
    return [(text.value or b"").decode() for text in node.value]
