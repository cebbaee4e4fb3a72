"""The look that all figures share.

Each standard figure is one small panel, so that a page can set them three abreast or one below
another. Their margins are fixed, because automatic layout would double the time to draw them.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from harness.report.palette import Mark
from harness.report.words import printable

WIDTH = 3.5  # inches
LONGEST_NAME = 30
INK = "#333333"
STYLE: dict[str, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.formatter.limits": (-3, 5),
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "",  # the same figure is then the same file
}


class Panel(NamedTuple):
    group: str
    title: str
    axes: Axes
    caption: str = ""


@contextmanager
def house_style() -> Iterator[None]:
    """Whatever the caller's own Matplotlib settings are, and without changing them."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panel(x_label: str, y_label: str = "", height: float = 2.2) -> Axes:
    """Without a `y_label` there is no vertical axis."""
    left, bottom, right, top = 0.65 if y_label else 0.12, 0.45, 0.2, 0.16
    box = left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height
    axes = Figure((WIDTH, height)).add_axes(box, xlabel=x_label, ylabel=y_label)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_visible(bool(y_label))
    axes.spines["left"].set_visible(bool(y_label))
    return axes


def named_rows(names: list[str], x_label: str, row_height: float) -> Axes:
    """Row i lies between heights i and i + 1, counted downward, with its name along the top."""
    axes = panel(x_label, height=0.61 + row_height * len(names))
    axes.set_ylim(len(names), 0)
    for row, name in enumerate(names):
        short = name if len(name) <= LONGEST_NAME else f"{name[:14]}…{name[-15:]}"
        row_text(axes, row, " ".join(printable(short).split()))
    return axes


def row_text(axes: Axes, row: int, text: str, *, right: bool = False) -> None:
    place = {"ha": "right" if right else "left", "transform": axes.get_yaxis_transform()}
    axes.text(int(right), row + 0.04, text, place, va="top", color=INK, size=8, parse_math=False)


def pen(mark: Mark, size: float = 5) -> dict[str, Any]:
    return {"color": mark.colour, "marker": mark.outline, "mfc": mark.fill, "ms": size, "mew": 0.6}
