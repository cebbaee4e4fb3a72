"""The figures of the book's Example 6.2. The report has traces and autocorrelations already."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from area_map import risk_maps
from panels import Array, intervals, over_prior, replicated

from harness import Exhibit, FigureContext

QUANTILES = {"Min": 0, "25%": 0.25, "Median": 0.5, "75%": 0.75, "Max": 1}


def figures(context: FigureContext) -> Iterator[Exhibit]:
    data, extras, theta = context.dataset.values, context.dataset.extras, context.draws["theta"]
    Y, E = data["Y"], data["E"]
    observed, expected = extras.get("observed") or {"all": Y}, extras.get("expected") or {"all": E}
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = {year: observed[year] / expected[year] for year in observed}
    yield Exhibit("Observed deaths", _summaries(observed, 1), "Across areas.")
    yield Exhibit("Expected deaths", _summaries(expected, 1), "Across areas.")
    yield Exhibit("Raw SMR", _summaries(ratios, 2), "Observed over expected deaths.")
    if extras.get("shapefile"):
        risks = {"Raw SMR": Y / E, "Smoothed": theta.mean(axis=0)}
        caption = "The posterior mean of theta pulls each raw ratio toward the overall level."
        maps = risk_maps(extras["shapefile"], extras["codes"], risks)
        yield Exhibit("Relative risk in 2010", maps, caption)
    for name in "a", "b":
        figure = over_prior(name, context.draws[name], lambda x: np.exp(-x))
        yield Exhibit(f"Prior and posterior of {name}", figure, "The prior is Exponential(1).")
    low, high = np.quantile(theta, [0.025, 0.975], axis=0)
    yield Exhibit(
        "Relative risk of every area",
        intervals(theta, "Areas, in order of risk", "theta", line=1),
        f"Means and 95% intervals. Of {len(Y):,} intervals, about {(low > 1).sum():,} lie above 1 "
        f"and {(high < 1).sum():,} below it.",
    )
    yield Exhibit("Observed and replicated deaths", *replicated(Y, context.rng.poisson(E * theta)))


def _summaries(by_year: dict[object, Array], places: int) -> pd.DataFrame:
    table = pd.DataFrame(by_year).replace(np.inf, np.nan)
    columns = {name: table.quantile(share) for name, share in QUANTILES.items()}
    summaries = pd.DataFrame(columns | {"Mean": table.mean()}).rename_axis("Year")
    return summaries.map(lambda value: f"{value:,.{places}f}", na_action="ignore")
