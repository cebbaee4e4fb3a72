"""The figures and tables that a model declares for itself. See docs/report.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from harness.core.draws import Array
from harness.core.errors import InputError
from harness.project.dataset import Dataset
from harness.report.canvas import house_style
from harness.report.gallery import FIGURES, Gallery, Item
from harness.report.words import MISSING

MAX_ROWS = 200


@dataclass(frozen=True)
class FigureContext:
    """What a model's `figures` function is given."""

    dataset: Dataset
    draws: dict[str, Array]  # of the agreeing implementations, pooled: (draw, *variable shape)
    rng: np.random.Generator  # seeded, so that replicated data are the same every time


@dataclass(frozen=True)
class Exhibit:
    """What a model's `figures` function yields."""

    title: str
    content: Figure | pd.DataFrame
    caption: str = ""


def store_declared(exhibits: Iterable[Exhibit], pooled: list[str], folder: Path) -> None:
    """Whatever comes before a failure is kept."""
    (folder / FIGURES).mkdir(exist_ok=True)
    items: list[Item] = []
    try:
        with house_style():
            for number, exhibit in enumerate(exhibits, start=1):
                items.append(_stored(exhibit, folder / FIGURES / f"declared-{number}.png"))
    finally:
        Gallery(groups={"declared": items}, pooled=pooled).save(folder, "declared")


def _stored(exhibit: Exhibit, path: Path) -> Item:
    if not (isinstance(exhibit, Exhibit) and isinstance(exhibit.content, Figure | pd.DataFrame)):
        raise InputError("Yield Exhibit(title, a Matplotlib Figure or a DataFrame, caption).")
    item, content = Item(title=exhibit.title, caption=exhibit.caption), exhibit.content
    if isinstance(content, Figure):
        content.savefig(path)  # as pixels, whose size does not grow with the number of points
        item.file, item.size = path.name, (content.get_figwidth(), content.get_figheight())
        return item
    unlabelled = isinstance(content.index, pd.RangeIndex) and content.index.name is None
    table = content.head(MAX_ROWS) if unlabelled else content.head(MAX_ROWS).reset_index()
    item.rows = [[str(heading) for heading in table.columns]]
    item.rows += [[_cell(value) for value in row] for row in table.itertuples(index=False)]
    if len(content) > MAX_ROWS:
        item.caption += f" The first {MAX_ROWS} of {len(content):,} rows."
    return item


def _cell(value: object) -> str:
    if isinstance(value, float):
        return MISSING if np.isnan(value) else f"{value:.6g}"
    return str(value)
