"""The figures of the rat tumour lecture."""

from collections.abc import Callable, Iterator

import numpy as np
from panels import LIGHT, Array, intervals, over_prior, panel, scatter

from harness import Exhibit, FigureContext


def exponential(context: FigureContext) -> Iterator[Exhibit]:
    return _figures(context, lambda x: np.exp(-x / 1000) / 1000)


def uniform(context: FigureContext) -> Iterator[Exhibit]:
    return _figures(context, _implied_prior)


def _implied_prior(x: Array) -> Array:
    """Of u / phi2², with u ~ Uniform(0, 1), which is that of both alpha and beta.

    Above 1e-6 the survival function is E[sqrt(u / x)] / 1000 = 2 / (3000 sqrt(x)).
    """
    return np.asarray(np.where(x > 1e-6, x, np.nan) ** -1.5 / 3000)


def _figures(context: FigureContext, prior: Callable[[Array], Array]) -> Iterator[Exhibit]:
    y, n = context.dataset.values["y"], context.dataset.values["n"]
    alpha, beta, theta = (context.draws[name] for name in ("alpha", "beta", "theta"))
    figure, axes = panel("y / n", "Experiments")
    axes.hist(y[n > 0] / n[n > 0], bins=15, color=LIGHT, edgecolor="white")
    axes.locator_params(axis="y", integer=True)
    yield Exhibit("Observed tumour rates", figure, f"{y.sum():,} tumours in {n.sum():,} rats.")
    for name, draws in ("alpha", alpha), ("beta", beta):
        caption = "Up to the 99.5% point. Here the prior's density is close to zero."
        yield Exhibit(f"Prior and posterior of {name}", over_prior(name, draws, prior), caption)
    near = alpha + beta <= np.quantile(alpha + beta, 0.995)
    yield Exhibit(
        "alpha against beta",
        scatter(alpha[near], beta[near], "alpha", "beta"),
        "Without the 0.5% of draws that have the largest alpha + beta.",
    )
    yield Exhibit(
        "Log odds against log sample size",
        scatter(
            np.log(alpha / beta), np.log(alpha + beta), "log(alpha / beta)", "log(alpha + beta)"
        ),
        "Of the Beta distribution of theta. Every draw is shown.",
    )
    yield Exhibit(
        "Tumour rate of every experiment",
        intervals(theta, "Experiments, in order of rate", "theta", line=y.sum() / max(n.sum(), 1)),
        "Means and 95% intervals. The dashed line is the rate in all experiments together.",
    )
