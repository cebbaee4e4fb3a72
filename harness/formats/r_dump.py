"""Data as R's `dump()` and `dput()` write it, and WinBUGS's lists and tables."""

import re
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np

from harness.core.draws import Array
from harness.core.errors import InputError
from harness.formats.cells import TEXT
from harness.formats.files import Opener
from harness.formats.r_syntax import RUN, Call, Tokens

OPENING = re.compile(
    r"""(?:\s|#.*\n)*+(?:(?:list|structure)\s*\(|["'`]?[\w.]+["'`]?\s*<-|[\w.]+\[\s*(?:\]\s|,))"""
)
MAX_CELLS = 10**7  # in one range or repetition
CONVERSIONS = ("as.integer", "as.double", "as.numeric")
EMPTY = ("integer", "numeric", "double", "logical", "character")

Entries = Iterator[tuple[str, Array]]


def is_r_dump(path: Path, opened: Opener) -> bool:
    with opened() as file:
        return path.suffix.lower() in (".r", ".rdump") or bool(OPENING.match(file.read(10_000)))


def read_r_dump(opened: Opener) -> dict[str, Array]:
    """Each value's cells as text. Lists and data frames give their members."""
    with opened() as file:
        tokens = Tokens(file.read())
    values: dict[str, Array] = {}
    while tokens.kind != "end":
        position, name = tokens.position, tokens.value
        try:
            for member, cells in _statement(tokens):
                if values.setdefault(member, cells) is not cells:
                    raise InputError(f"'{member}' is given twice")
        except (InputError, RecursionError) as error:
            cause = error if isinstance(error, InputError) else "it is nested too deeply"
            line = tokens.line(position)
            raise InputError(f"'{name[:40]}' on line {line} cannot be read: {cause}.") from None
    if not values:
        raise InputError("This should be R's dump format: lines such as y <- c(1, 2, 3).")
    return values


def _statement(tokens: Tokens) -> Entries:
    if tokens.kind not in ("name", "text"):
        raise tokens.unexpected("a line such as y <- c(1, 2, 3)")
    start = tokens.kind, tokens.take()
    if tokens.skip("<-") or tokens.skip("="):
        return _members(start[1], tokens.expression(), bare=False)
    if tokens.value == "[":
        return _table(start[1], tokens)
    return _members("", tokens.expression(start), bare=True)


def _members(name: str, value: Call | str, *, bare: bool) -> Entries:
    """WinBUGS writes a bare list, and names `.Data`. It fills the last index first, unlike R."""
    inner, attributes = _unwrapped(value)
    if isinstance(inner, Call) and inner.function == "list":
        names = [own for own, _ in inner.arguments]
        if given := attributes.get("names") or attributes.get(".Names"):
            names = _cells(given).ravel().tolist()
        if not all(names) or len(names) != len(inner.arguments):
            raise InputError("each member of a list needs a name")
        for own, (_, member) in zip(names, inner.arguments, strict=True):
            yield from _members(own, member, bare=bare)
    elif name:
        winbugs = isinstance(value, Call) and ".Data" in dict(value.arguments)
        yield name, _cells(value, "C" if bare and winbugs else "F")
    else:
        raise InputError("it has no name")


def _unwrapped(value: Call | str) -> tuple[Call | str, dict[str, Call | str]]:
    if isinstance(value, Call) and value.function == "structure":
        attributes = _matched(value, [".Data"])
        return attributes.pop(".Data"), attributes
    return value, {}


def _matched(call: Call, parameters: list[str]) -> dict[str, Call | str]:
    """Its arguments by name. The first parameter is needed."""
    named = {name: value for name, value in call.arguments if name}
    unnamed = [value for name, value in call.arguments if not name]
    free = [name for name in parameters if name not in named]
    found = named | dict(zip(free, unnamed, strict=False))
    if len(unnamed) > len(free) or parameters[0] not in found:
        raise InputError(f"{call.function}() has arguments that are not understood")
    return found


def _cells(value: Call | str, order: Literal["C", "F"] = "F") -> Array:
    """A factor gives its codes, as it does in JAGS and NIMBLE."""
    if isinstance(value, str):
        return np.array(value, TEXT)
    match value.function, [argument for _, argument in value.arguments]:
        case "structure", _:
            inner, attributes = _unwrapped(value)
            shape = attributes.get("dim") or attributes.get(".Dim")
            return _shaped(_cells(inner), _whole(shape), order) if shape else _cells(inner)
        case name, [str() as run] if name == RUN:
            pieces = re.finditer(r"(?s).{1,1000000}[^,]*", run)  # a list of all would be large
            return np.concatenate([np.array(re.findall(r"[^\s,L]+", p[0]), TEXT) for p in pieces])
        case "c", parts:
            each = ([part] if isinstance(part, str) else _cells(part).ravel("F") for part in parts)
            return np.array([cell for cells in each for cell in cells], TEXT)
        case ":", [first, last]:
            (start,), (end,) = _whole(first, 1), _whole(last, 1)
            _require_room(abs(end - start))
            step = 1 if end >= start else -1
            return np.array(list(map(str, range(start, end + step, step))), TEXT)
        case "rep", [cells, times] if value.arguments[1][0] in ("", "times"):
            repeated, (count,) = _cells(cells).ravel("F"), _whole(times, 1)
            _require_room(repeated.size * count)
            return np.tile(repeated, count)
        case name, [inner] if name in CONVERSIONS:
            converted = _cells(inner)
            if name == "as.integer":
                _whole(inner)
            return converted.ravel("F") if converted.ndim else converted
        case name, ["0"] if name in EMPTY:
            return np.empty(0, TEXT)
    raise InputError(f"{value.function[:40]}() is not understood here. Save the values with dump()")


def _whole(value: Call | str, count: int | None = None) -> list[int]:
    cells = [cell for cell in _cells(value).ravel() if count or cell != "NA"]
    if count not in (None, len(cells)) or not all(re.fullmatch(r"-?\d{1,15}", c) for c in cells):
        raise InputError("a size, a range or as.integer() needs whole numbers")
    return list(map(int, cells))


def _require_room(cells: int) -> None:
    if not 0 <= cells <= MAX_CELLS:
        raise InputError(f"it would have {cells:,} values, and the limit is {MAX_CELLS:,}")


def _shaped(cells: Array, shape: list[int], order: Literal["C", "F"]) -> Array:
    sound = 0 < len(shape) <= 32 and all(0 <= size <= MAX_CELLS for size in shape)
    if not sound or prod(shape) != cells.size or prod(filter(None, shape)) > 100 * MAX_CELLS:
        raise InputError(f"it has {cells.size:,} values for the shape {tuple(shape[:32])}")
    return cells.ravel("F").reshape(shape, order=order)


def _table(name: str, tokens: Tokens) -> Entries:
    """Headers such as `x[]` and `y[, 1]`, then rows of values, then END."""
    headers = [(name, _index(tokens))]
    while tokens.kind == "name" and tokens.value not in ("NA", "END"):
        headers.append((tokens.take(), _index(tokens)))
    values = []
    while (tokens.kind, tokens.value) != ("name", "END"):
        if tokens.kind == "end" or not isinstance(cell := tokens.expression(), str):
            raise tokens.unexpected("a number or END")
        values.append(cell)
    tokens.take()
    if not values or len(values) % len(headers):
        raise InputError(f"its {len(values):,} values do not fill {len(headers)} columns")
    columns = np.array(values, TEXT).reshape(-1, len(headers))
    for variable in dict(headers):
        own = sorted((index, at) for at, (each, index) in enumerate(headers) if each == variable)
        shape = own[-1][0]
        grid = prod(shape) == len(own) and list(np.ndindex(shape))
        if grid != [tuple(i - 1 for i in index) for index, _ in own]:
            raise InputError(f"the columns of '{variable}' have a gap or a repeat")
        yield variable, columns[:, [at for _, at in own]].reshape(-1, *shape)


def _index(tokens: Tokens) -> tuple[int, ...]:
    tokens.expect("[")
    index = []
    while tokens.skip(","):
        index += _whole(tokens.expression(), 1)
    tokens.expect("]")
    if len(index) > 8 or min(index, default=1) < 1:
        raise InputError("a header has at most 9 indices, which count from 1")
    return tuple(index)
