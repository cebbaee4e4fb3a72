"""A text table of draws, with a row for each chain and draw."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from harness.core.columns import from_columns
from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing
from harness.core.limits import check_size
from harness.formats.bulk import BLOCK_VALUES, Line, in_blocks, parse_lines
from harness.formats.chains import check_lengths, with_stats
from harness.formats.delimited import Layout, find_layout
from harness.formats.files import open_text
from harness.formats.notation import decimal_mark, is_blank

# In order of preference, as posterior, cmdstanpy and people name them.
CHAIN_NAMES = (".chain", "chain__", "chain")
DRAW_NAMES = (".iteration", "iter__", ".draw", "draw__", "draw", "iteration", "iter")
SEPARATOR = "\x1f"  # rejoins cells for the C parser, whatever the file's delimiter and quoting


def read_plain(path: Path) -> Draws:
    layout = find_layout(partial(open_text, path))
    names = layout.names
    chain_at, draw_at = _place_of(CHAIN_NAMES, names), _place_of(DRAW_NAMES, names)
    # Beside `.iteration`, a column called `draw` is one of the model's.
    dotted = names[draw_at].startswith(".") or names[draw_at].endswith("__")
    counters = DRAW_NAMES[:4] if dotted else DRAW_NAMES
    kept = [i for i, name in enumerate(names) if i != chain_at and name.lower() not in counters]
    variables = [names[i] for i in kept]
    table, chains, lines = _load(layout, chain_at, [draw_at, *kept])
    order = _order(chains, table[:, 0], lines)
    if (np.diff(order) != 1).any():
        step = max(1, BLOCK_VALUES // len(table))
        for start in range(0, table.shape[1], step):
            table[:, start : start + step] = table[order, start : start + step]
    values = table.reshape(len(set(chains)), -1, table.shape[1])[:, :, 1:]
    _check_filled(variables, values)
    return with_stats(from_columns(variables, values))


def _place_of(wanted: tuple[str, ...], names: list[str]) -> int:
    for name in wanted:
        places = [i for i, own in enumerate(names) if own.lower() == name]
        if places:
            return names.index(name) if name in names else places[0]
    raise InputError(
        f"A table of draws needs 'chain' and 'draw' columns. This one has {listing(names)}."
    )


def _load(layout: Layout, chain_at: int, places: list[int]) -> tuple[Array, list[str], list[int]]:
    """The numbers in the columns at `places`, and each row's chain and line number."""
    with layout.opened() as file:
        most_rows = sum(not line.isspace() for line in islice(file, layout.header_line, None))
    check_size(most_rows * (len(places) - 1))
    sample = (cells[i].strip() for _, cells in layout.rows() for i in places)
    decimal = decimal_mark(islice(sample, BLOCK_VALUES), layout.delimiter)
    chains: list[str] = []
    lines: list[int] = []

    def numeric_parts() -> Iterator[Line]:
        for line, cells in layout.rows():
            chains.append(cells[chain_at].strip())
            lines.append(line)
            yield line, SEPARATOR.join([cells[i] for i in places])

    all_names = layout.names
    names = [all_names[i] for i in places]
    table = np.empty((most_rows, len(places)))
    for rows, block in in_blocks(numeric_parts(), len(places)):
        table[rows] = parse_lines(block, names, SEPARATOR, decimal)
    if not lines:
        raise InputError(f"There are no rows below the header on line {layout.header_line}.")
    return table[: len(lines)], chains, lines


def _order(chains: list[str], draws: Array, lines: list[int]) -> Array:
    """The rows sorted by chain and then by draw."""
    for line, chain, numbered in zip(lines, chains, draws == np.round(draws), strict=True):
        if is_blank(chain) or not numbered:
            raise InputError(f"Line {line} needs a chain, and a whole number for its draw.")
    lengths = Counter(chains)
    labels = sorted(lengths, key=lambda label: (len(label), label))  # so 10 comes after 9
    rank = {label: i for i, label in enumerate(labels)}
    ranks = np.array([rank[chain] for chain in chains])
    order = np.lexsort((draws, ranks))
    ranks, draws = ranks[order], draws[order]
    if len(repeats := np.flatnonzero((ranks[1:] == ranks[:-1]) & (draws[1:] == draws[:-1]))):
        one, other = order[repeats[0] : repeats[0] + 2]
        raise InputError(
            f"Lines {lines[one]} and {lines[other]} have the same chain and draw. "
            "The table should have one row for each draw and one column for each variable."
        )
    check_lengths({f"chain {label}": lengths[label] for label in labels})
    return order


def _check_filled(names: list[str], values: Array) -> None:
    """Stacking chains that have different columns leaves a column blank throughout some."""
    for column in np.flatnonzero(np.isnan(values[:, 0]).any(axis=0)):
        blank = np.isnan(values[:, :, column])
        if blank.all(axis=1).any() and not blank.any(axis=1).all():
            raise InputError(f"The chains' columns differ: '{names[column]}' is blank in some.")
