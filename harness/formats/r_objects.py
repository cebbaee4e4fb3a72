"""What `saveRDS` and `save` write, read without starting R.

This walks rdata's parsed tree. Its converter would stumble on the functions and models that share
a workspace with the numbers, and would merge list members that have the same name.
"""

import struct
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from rdata.parser import RObject, RObjectType, _xdr, parse_file
from rdata.parser._parser import BYTECODE_SPECIAL_SET, parse_r_object_info

from harness.core.draws import Array
from harness.formats.files import decoding

NUMERIC = (RObjectType.REAL, RObjectType.INT, RObjectType.LGL)
LATIN_1 = 4  # a flag of a string
BYTECODE = {kind.value for kind in BYTECODE_SPECIAL_SET}
HAS_ATTRIBUTES = 1 << 9
UNREAD = WEAK_REFERENCE, RAW, PACKAGE, BASE_NAMESPACE, UNBOUND = 23, 24, 248, 250, 252


class Parser(_xdr.ParserXDR):
    """rdata stops at some kinds of object that compiled models hold. This passes over them."""

    def parse_int(self) -> int:
        """A compiled model holds a million of these, and rdata makes an array of each."""
        number: int = struct.unpack(">i", self.file.read(4))[0]
        return number

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        if info_int in BYTECODE:
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        start = self.file.tell()
        flags = self.parse_int()
        kind = flags & 0xFF
        if kind not in UNREAD:
            self.file.seek(start)
            return super().parse_R_object(reference_list)
        nothing = RObject(parse_r_object_info(RObjectType.NILVALUE.value), None, None)
        if kind == RAW:
            self.parse_string(self.parse_int())
        elif kind == PACKAGE:
            self.parse_int()
            self._parse_vector_value(reference_list, bytecode_rep_list)
        if kind in (WEAK_REFERENCE, PACKAGE):
            reference_list.append(nothing)
        if flags & HAS_ATTRIBUTES:
            self.parse_R_object(reference_list, bytecode_rep_list)
        return nothing


@dataclass(frozen=True)
class Node:
    """One R object. Whatever it lacks is an empty one, so that a path can be followed blindly."""

    own: RObject | None = None

    @property
    def kind(self) -> RObjectType | None:
        return self.own.info.type if self.own else None

    @cached_property
    def attributes(self) -> dict[str, "Node"]:
        """An S4 object's slots too."""
        return dict(_pairs(self.own and self.own.attributes))

    @cached_property
    def members(self) -> list[tuple[str, "Node"]]:
        """Of a list, a workspace or an environment, each with its name or ""."""
        match self.own:
            case RObject(value=value) if self.kind is RObjectType.VEC:
                names = self.attribute("names").strings or [""] * len(value)
                return list(zip(names, map(_node, value), strict=True))
            case RObject(value=value) if self.kind is RObjectType.ENV:
                return [
                    p for one in (value.frame, *(value.hash_table.value or ())) for p in _pairs(one)
                ]
        return _pairs(self.own)

    @property
    def items(self) -> list["Node"]:
        return [node for _, node in self.members]

    @property
    def classes(self) -> list[str]:
        return self.attribute("class").strings

    @property
    def strings(self) -> list[str]:
        texts = self.own.value if self.own and self.kind is RObjectType.STR else []
        return [
            (each.value or b"").decode("cp1252" if each.info.gp & LATIN_1 else "utf-8", "replace")
            for each in texts
        ]

    @property
    def is_numeric(self) -> bool:
        return self.kind in NUMERIC

    @property
    def numbers(self) -> Array:
        """In its own shape, with NaN for NA."""
        cells = self.own.value if self.own and self.is_numeric else np.empty(0)
        return self.shaped(np.ma.filled(cells.astype(float, copy=False), np.nan))

    def shaped(self, cells: Array) -> Array:
        sizes = self.attribute("dim").numbers.astype(int) if "dim" in self.attributes else [-1]
        return cells.reshape(sizes, order="F")

    def attribute(self, name: str) -> "Node":
        return self.attributes.get(name) or Node()

    def __getitem__(self, name: str) -> "Node":
        return next((node for own, node in self.members if own == name), Node())


def load_r(path: Path) -> Node:
    # rdata warns when a file's extension does not match its content, and reads it all the same.
    quietly = warnings.catch_warnings(action="ignore")
    with decoding("an R data file"), quietly, patch.object(_xdr, "ParserXDR", Parser):
        return Node(parse_file(path).object)


def is_workspace(root: Node) -> bool:
    return root.kind is RObjectType.LIST


def _node(own: RObject) -> Node:
    return Node(own.referenced_object or own)


def _pairs(link: RObject | None) -> list[tuple[str, Node]]:
    found = []
    while link is not None and link.info.type is RObjectType.LIST and link.tag is not None:
        symbol, (head, link) = link.tag.referenced_object or link.tag, link.value
        found.append((symbol.value.value.decode(errors="replace"), _node(head)))
    return found
