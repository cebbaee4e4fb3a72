"""What each fit yielded and what it cost."""

from collections.abc import Iterator, Mapping
from math import ceil, floor, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from harness.report.canvas import INK, Panel, named_rows, pen, row_text
from harness.report.palette import Mark, marks_of
from harness.report.words import rounded
from harness.runs.records import Model

PHASES = {"compile": "compile", "pilot": "pilot", "warmup": "warm-up", "sample": "sample"}
HATCHES = {"compile": "", "pilot": "||||||", "warmup": "//////", "sample": None}  # None is solid
ROW_HEIGHT, BAR_PLACE, BAR_HEIGHT = 0.34, 0.66, 0.34


def panels(model: Model) -> Iterator[Panel]:
    marks, fits = marks_of(model), model.implementations.items()
    if sizes := {name: each.ess_bulk for name, each in fits if each.ess_bulk}:
        yield Panel("cost", "Effective sample size", _sizes(sizes, marks))
    if times := {name: each.seconds for name, each in fits if each.seconds}:
        yield Panel("cost", "Time", _times(times, marks))
    if rates := {name: each.ess_per_second for name, each in fits if each.ess_per_second}:
        yield Panel("cost", "Effective draws per second", _rates(rates, marks))


def _sizes(sizes: Mapping[str, float], marks: Mapping[str, Mark]) -> Axes:
    axes = named_rows(list(sizes), "Least bulk ESS of any scalar", ROW_HEIGHT)
    for row, (name, size) in enumerate(sizes.items()):
        axes.barh(row + BAR_PLACE, size, BAR_HEIGHT, color=marks[name].colour)
        row_text(axes, row, rounded(size), right=True)
    return axes


def _times(times: Mapping[str, Mapping[str, float]], marks: Mapping[str, Mark]) -> Axes:
    axes = named_rows(list(times), "Seconds", ROW_HEIGHT)
    for row, (name, seconds) in enumerate(times.items()):
        total = 0.0
        for phase in (phase for phase in PHASES if phase in seconds):
            bar = _filling(phase, marks[name].colour)
            axes.barh(row + BAR_PLACE, seconds[phase], BAR_HEIGHT, total, **bar)
            total += seconds[phase]
        row_text(axes, row, rounded(total), right=True)
    key = [Patch(label=label, **_filling(phase, INK)) for phase, label in PHASES.items()]
    spacing = {"columnspacing": 1, "handlelength": 1.2, "handletextpad": 0.4, "borderpad": 0}
    axes.legend(handles=key, loc=(0, 1.005), ncols=len(key), fontsize=8, **spacing)
    return axes


def _filling(phase: str, colour: str) -> dict[str, Any]:
    hatch = HATCHES[phase]
    return {"fc": colour if hatch is None else "white", "ec": colour, "hatch": hatch, "lw": 0.6}


def _rates(rates: Mapping[str, float], marks: Mapping[str, Mark]) -> Axes:
    axes = named_rows(list(rates), "ESS per second (log scale)", ROW_HEIGHT)
    low, high = floor(log10(min(rates.values()) / 1.2)), ceil(log10(max(rates.values())))
    for row, (name, rate) in enumerate(rates.items()):
        axes.axhline(row + BAR_PLACE, color="#dddddd", lw=0.6)
        axes.plot(rate, row + BAR_PLACE, clip_on=False, **pen(marks[name], 7))
        row_text(axes, row, rounded(rate), right=True)
    ticks = [10.0**power for power in range(low, high + 1, ceil((high - low) / 5))]
    axes.set(xscale="log", xlim=(10.0**low, 10.0**high))
    axes.set_xticks(ticks, [rounded(tick, 1) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.get_xticklabels()[0].set_horizontalalignment("left")
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    return axes
