"""Figures for the book's Example 6.3, whose own are the traces that the report has already."""

from collections.abc import Iterator

import numpy as np
from panels import replicated

from harness import Exhibit, FigureContext


def figures(context: FigureContext) -> Iterator[Exhibit]:
    data, draws = context.dataset.values, context.draws
    slopes = np.outer(draws["beta1"], data["X1"]) + np.outer(draws["beta2"], data["X2"])
    replicates = context.rng.poisson(data["E"] * np.exp(draws["beta0"][:, None] + slopes))
    yield Exhibit("Observed and replicated deaths", *replicated(data["Y"], replicates))
