"""The standardised differences of all of a vector's elements, worst first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator

from harness.report import phrases
from harness.report.canvas import Panel, panel, pen
from harness.report.palette import marks_of
from harness.report.scalars import expected_to_differ
from harness.runs.records import Model
from harness.verdict.ledger import BASELINE, EXACT

MAX_VECTORS = 6
CROWDED = 100  # elements, past which a log axis gives the worst few room
TICKS = [0, 2, 4, 6, 10, 20, 50, 100, 200, 500]


def panels(model: Model, pairs: pd.DataFrame) -> Iterator[Panel]:
    found = pairs.groupby("variable").agg(elements=("scalar", "nunique"), z=("z", "max"))
    vectors = found[found["elements"] > 1].sort_values("z", ascending=False)
    for variable in vectors.index[:MAX_VECTORS]:
        yield _differences(model, variable, pairs[pairs["variable"] == variable])


def _differences(model: Model, variable: str, pairs: pd.DataFrame) -> Panel:
    agreeing = [name for name, each in model.implementations.items() if each.verdict == "agree"]
    present = {*pairs["first"], *pairs["second"]}
    against = next(n for n in (EXACT, BASELINE, *agreeing, *model.implementations) if n in present)
    pairs = pairs[(pairs["first"] == against) | (pairs["second"] == against)]
    other = pairs["first"].where(pairs["first"] != against, pairs["second"])
    z = pairs.assign(other=other).pivot(index="scalar", columns="other", values="z")
    ranking = z[[name for name in z if name not in expected_to_differ(model)] or list(z)]
    z = z.loc[ranking.max(axis=1).sort_values(ascending=False).index]

    axes, marks = panel("Elements, worst first", "Largest |z|", height=2.5), marks_of(model)
    ranks, threshold = np.arange(1, len(z) + 1), model.threshold or 0
    for name in (name for name in marks if name in z):
        axes.plot(ranks, z[name], ls="", rasterized=True, **pen(marks[name], 2 + 3 * (len(z) < 50)))
        axes.plot(1, z[name].iloc[0], **pen(marks[name]))
    axes.axhline(threshold, color="black", ls="--", lw=0.8)
    axes.set_yscale("symlog", linthresh=6, linscale=1.5)
    axes.set_yticks(TICKS, map(str, TICKS))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.locator_params(axis="x", integer=True)
    if len(z) > CROWDED:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(0, 1.25 * max(threshold, z.max().max()))
    caption = f"{phrases.against(against)} Worst: {', '.join(z.index[:3])}."
    return Panel("vector", variable, axes, caption)
