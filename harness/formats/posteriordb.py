"""posteriordb's reference draws: a JSON list of chains, each an object of named lists."""

from pathlib import Path
from typing import Any

import numpy as np

from harness.core.columns import from_columns
from harness.core.draws import Array, Draws
from harness.core.errors import InputError
from harness.formats.chains import check_lengths, column_places, with_stats
from harness.formats.json_file import load_json

MAX_BYTES = 200 * 10**6  # JSON is parsed whole, and this keeps it far below MAX_VALUES


def read_posteriordb(path: Path) -> Draws:
    content = load_json(path, MAX_BYTES)
    if not (isinstance(content, list) and content and all(map(_is_chain, content))):
        raise InputError(
            'These are not draws. Expected a list of chains, like [{"mu": [0.1, 0.3]}, ...].'
        )
    chains = {f"chain {number}": chain for number, chain in enumerate(content, 1)}
    column_places({label: list(chain) for label, chain in chains.items()})
    names = list(content[0])
    check_lengths({label: len(chain[names[0]]) for label, chain in chains.items()})
    values = np.empty((len(chains), len(names), len(content[0][names[0]])))
    for out, (label, chain) in zip(values, chains.items(), strict=True):
        for row, name in zip(out, names, strict=True):
            _fill(row, chain[name], f"'{name}' in {label}")
    return with_stats(from_columns(names, values.transpose(0, 2, 1)))


def _is_chain(chain: Any) -> bool:
    return isinstance(chain, dict) and set(map(type, chain.values())) == {list}


def _fill(row: Array, cells: list[Any], place: str) -> None:
    if len(cells) != len(row):
        raise InputError(f"{place} has {len(cells):,} draws, and the others have {len(row):,}.")
    try:
        row[:] = np.fromiter((None if cell == "NA" else cell for cell in cells), float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{place} should be a flat list of numbers ({error}).") from error
