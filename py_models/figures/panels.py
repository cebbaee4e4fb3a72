"""The kinds of figure that the documented models share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[Any]

# Greys, because these show pooled draws and the report's colours stand for implementations.
DARK, LIGHT = "#30363d", "#b4bcc6"


def panel(x_label: str, y_label: str, width: float = 3.5) -> tuple[Figure, Axes]:
    figure = Figure((width, 2.6))
    box = 0.62 / width, 0.18, 1 - 0.77 / width, 0.76
    return figure, figure.add_axes(box, xlabel=x_label, ylabel=y_label)


def over_prior(name: str, draws: Array, prior: Callable[[Array], Array]) -> Figure:
    """A histogram from 0 to the 99.5% point, scaled as a density of all the draws."""
    figure, axes = panel(name, "Density")
    counts, edges = np.histogram(draws, 60, (0, np.quantile(draws, 0.995)))
    axes.stairs(
        counts / len(draws) / np.diff(edges), edges, fill=True, color=LIGHT, label="posterior"
    )
    axes.plot(edges, prior(edges), color=DARK, label="prior")
    axes.legend()
    return figure


def intervals(draws: Array, x_label: str, y_label: str, line: float) -> Figure:
    """Every element's mean and 95% interval, in order of the mean."""
    figure, axes = panel(x_label, y_label)
    ordered, ranks = draws[:, draws.mean(axis=0).argsort()], np.arange(1, draws.shape[1] + 1)
    axes.vlines(ranks, *np.quantile(ordered, [0.025, 0.975], axis=0), color=LIGHT, lw=0.7)
    axes.plot(ranks, ordered.mean(axis=0), ".", color=DARK, ms=2)
    axes.axhline(line, color=DARK, ls="--", lw=0.8)
    return figure


def replicated(observed: Array, replicates: Array) -> tuple[Figure, str]:
    figure, axes = panel("Observed count", "Replicated count")
    low, high = np.quantile(replicates, [0.025, 0.975], axis=0, method="inverted_cdf")
    axes.vlines(observed, low, high, color=LIGHT, lw=0.7)
    axes.plot(observed, replicates.mean(axis=0), ".", color=DARK, ms=2.5)
    axes.axline((0, 0), slope=1, color=DARK, ls="--", lw=0.8)
    inside = ((low <= observed) & (observed <= high)).sum()
    return figure, (
        "Means and 95% intervals of counts replicated from the posterior. "
        f"{inside:,} of {len(observed):,} intervals hold the observed count."
    )


def scatter(x: Array, y: Array, x_label: str, y_label: str) -> Figure:
    figure, axes = panel(x_label, y_label)
    axes.plot(x, y, ".", color=DARK, ms=2, mew=0, alpha=0.3)
    return figure
