"""Draw the figures that every model gets, from its stored tables and curves."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from harness.report import cost_panels, scalar_panels, vector_panels
from harness.report.canvas import Panel, house_style
from harness.report.gallery import FIGURES, Gallery, Item
from harness.report.scalars import read_pairs
from harness.runs.curves import CURVES, Curves
from harness.runs.files import replace_text
from harness.runs.records import Model


def draw_standard(model: Model, folder: Path) -> None:
    (folder / FIGURES).mkdir(exist_ok=True)
    gallery = Gallery()
    with house_style():
        for panel in _panels(model, folder):
            items = gallery.groups.setdefault(panel.group, [])
            file, text = f"{panel.group}-{len(items) + 1}.svg", io.StringIO()
            figure = panel.axes.get_figure(root=True)
            assert figure
            figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
            replace_text(folder / FIGURES / file, _compact(text.getvalue()))
            size = figure.get_figwidth(), figure.get_figheight()
            items.append(Item(title=panel.title, caption=panel.caption, file=file, size=size))
    gallery.save(folder, "standard")


def _compact(svg: str) -> str:
    """Matplotlib places a line's points to a millionth of a point, in half of the file's bytes."""
    return re.sub(r"\nL (-?\d+(?:\.\d)?)\d* (-?\d+(?:\.\d)?)\d* ", r"L\1 \2", svg)


def _panels(model: Model, folder: Path) -> Iterator[Panel]:
    curves = Curves.model_validate_json((folder / CURVES).read_bytes())
    for scalar, each in curves.scalars.items():
        yield from scalar_panels.panels(model, scalar, each)
    yield from vector_panels.panels(model, read_pairs(folder))
    yield from cost_panels.panels(model)
