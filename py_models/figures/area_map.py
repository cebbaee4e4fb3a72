"""Maps of relative risk by area."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import shapefile
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline
from panels import Array

BREAKS = [0.5, 0.67, 0.8, 0.91, 1.1, 1.25, 1.5, 2]  # symmetric about 1 on the log scale


def risk_maps(file: Path, codes: Sequence[str], risks: Mapping[str, Array]) -> Figure:
    """Side by side on one scale. An area of the shapefile that has no data is grey."""
    outlines = _outlines(file)
    colours = colormaps["PuOr_r"].with_extremes(bad="#999999")
    scale = BoundaryNorm(BREAKS, colours.N, extend="both")
    figure, width = Figure((6.4, 4.3)), 1 / len(risks)
    for column, (title, values) in enumerate(risks.items()):
        by_code = dict(zip(codes, values, strict=True))
        areas = PathCollection(
            list(outlines.values()), cmap=colours, norm=scale, edgecolor="#555555", linewidth=0.12
        )
        areas.set_array([by_code.get(code, np.nan) for code in outlines])
        axes = figure.add_axes((column * width, 0.12, width, 0.81), aspect="equal")
        axes.add_collection(areas)
        axes.margins(0.01)
        axes.set_title(title, size=12)
        axes.set_axis_off()
    key = figure.add_axes((0.12, 0.07, 0.76, 0.03))
    figure.colorbar(areas, key, orientation="horizontal", format="%g")
    key.tick_params(labelsize=11)
    return figure


def _outlines(file: Path) -> dict[str, Outline]:
    outlines = {}
    with shapefile.Reader(file) as areas:
        for area in areas.iterShapeRecords(fields=["ID"]):
            steps = np.full(len(area.shape.points), Outline.LINETO)
            steps[list(area.shape.parts)] = Outline.MOVETO
            outlines[area.record["ID"].strip()] = Outline(area.shape.points, steps)
    return outlines
