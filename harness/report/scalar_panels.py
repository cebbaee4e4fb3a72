"""One scalar's densities, ECDF differences, traces and autocorrelations."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from harness.core.errors import listing
from harness.report.canvas import Panel, named_rows, panel, pen, row_text
from harness.report.palette import Mark, marks_of
from harness.report.phrases import against
from harness.report.scalars import expected_to_differ
from harness.report.words import decimals, fixed
from harness.runs.curves import Density, Ecdf, ScalarCurves, Trace
from harness.runs.records import Estimate, Model
from harness.verdict.ledger import EXACT

Marks = Mapping[str, Mark]


def panels(model: Model, scalar: str, curves: ScalarCurves) -> Iterator[Panel]:
    marks, title = marks_of(model), f"{scalar} ({curves.label})" if curves.label else scalar
    axes = _densities(curves.density, model.parameters[scalar].get(EXACT), marks)
    beyond = [name for name in curves.traces if name not in curves.density.heights]
    yield Panel("density", title, axes, _off_scale(beyond))
    if ecdf := curves.ecdf:
        axes, beyond = _ecdf_differences(ecdf, expected_to_differ(model), marks)
        yield Panel("ecdf", title, axes, f"{against(ecdf.against)} {_off_scale(beyond)}".strip())
    yield Panel("trace", title, _traces(curves.traces, marks))
    if curves.autocorrelations:
        yield Panel("autocorrelation", title, _autocorrelations(curves.autocorrelations, marks))


def _densities(density: Density, exact: Estimate | None, marks: Marks) -> Axes:
    axes = panel("Value", "Probability" if density.discrete else "Density")
    peaks = [max(heights) for heights in density.heights.values() if any(heights)] or [1]
    tallest = max(peaks) if density.discrete else min(max(peaks), 3 * min(peaks))
    _lines(axes, density.grid, density.heights, marks, floor=min(peaks) / 20)
    axes.set_ylim(0, 1.05 * tallest)  # a spike is cut short, so that the others can be seen
    if density.discrete:
        for line in axes.lines:
            line.set_linestyle(":")
        axes.locator_params(axis="x", integer=True)
    for value in (exact.lower, exact.median, exact.upper) if exact else ():
        if value is not None:
            axes.axvline(value, color="black", ls=":", lw=0.8)
    return axes


def _ecdf_differences(ecdf: Ecdf, aside: list[str], marks: Marks) -> tuple[Axes, list[str]]:
    """Also the fits left out: an expected difference may not squash the band flat."""
    axes, band = panel("Cumulative probability", "ECDF difference"), np.array(ecdf.band)
    beyond = [
        n for n, d in ecdf.differences.items() if n in aside and max(np.abs(d)) > 5 * max(band)
    ]
    shown = {name: each for name, each in ecdf.differences.items() if name not in beyond}
    axes.fill_between(ecdf.shares, -band, band, color="#e8e8e8", lw=0)
    axes.axhline(0, color="black", lw=0.5)
    _lines(axes, ecdf.shares, shown, marks)
    return axes, beyond


def _traces(traces: Mapping[str, Trace], marks: Marks) -> Axes:
    axes = named_rows(list(traces), "Chain", row_height=0.55)
    for row, (name, trace) in enumerate(traces.items()):
        heights = row + 0.97 - 0.68 * np.array(trace.chains)
        times = np.arange(len(heights))[:, None] + np.linspace(0.53, 1.47, heights.shape[1])
        gaps = np.full((len(heights), 1), np.nan)
        x, y = (np.hstack([values, gaps]).ravel() for values in (times, heights))
        axes.plot(x, y, color=marks[name].colour, lw=0.6)
        places = decimals(trace.high - trace.low) + 1 if trace.high > trace.low else 2
        row_text(
            axes, row, f"{fixed(trace.low, places)} to {fixed(trace.high, places)}", right=True
        )
    chains = max(len(trace.chains) for trace in traces.values())
    axes.set(xlim=(0.5, chains + 0.5), xticks=range(1, chains + 1))
    return axes


def _autocorrelations(lines: Mapping[str, list[float]], marks: Marks) -> Axes:
    axes = panel("Lag, in kept draws", "Autocorrelation")
    axes.axhline(0, color="black", lw=0.5)
    _lines(axes, range(max(map(len, lines.values()))), lines, marks)
    return axes


def _lines(
    axes: Axes,
    x: Sequence[float],
    lines: Mapping[str, list[float]],
    marks: Marks,
    floor: float | None = None,
) -> None:
    """Marks are staggered, to tell apart lines that coincide, and skip heights under `floor`."""
    for turn, (name, y) in enumerate(lines.items()):
        places = [at for at, height in enumerate(y) if floor is None or height >= floor]
        every = max(len(places) // 4, 1)
        marked = places[turn * every // len(lines) :: every]
        axes.plot(x[: len(y)], y, markevery=marked, **pen(marks[name]))


def _off_scale(names: list[str]) -> str:
    return f"Off the scale: {listing(names)}." if names else ""
