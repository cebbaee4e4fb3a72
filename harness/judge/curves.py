"""What the standard figures show of a few scalars, small enough to store and draw again."""

from collections.abc import Collection, Mapping
from math import ceil
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator

from harness.draws import Array, Draws
from harness.draws.diagnostics import MIN_LENGTH, autocovariance, ess, is_constant, split
from harness.judge.evidence import Evidence
from harness.judge.features import KNOT_SHARES
from harness.records import EXACT

CURVES = "curves.json"
BAND_ERRORS = 3
BINS = 80
LAGS = 30
TRACE_POINTS = 400
TRACE_CHAINS = 8
REACH = 2  # a fit further than this many ranges from the others would squash them flat

# For shares and heights. A scalar's own values keep every digit, since its spread may be tiny.
Heights = Annotated[list[float], BeforeValidator(lambda xs: [float(f"{x:.4g}") for x in xs])]


class Density(BaseModel):
    discrete: bool
    grid: list[float]
    heights: dict[str, Heights]  # of the fits within the window


class Ecdf(BaseModel):
    """Each fit's ECDF minus that of `against`, at the cuts below which it has `shares`."""

    against: str
    shares: Heights
    differences: dict[str, Heights]
    band: Heights  # for the least precise fit that is trusted


class Trace(BaseModel):
    low: float
    high: float
    chains: list[Heights]  # thinned, from 0 at `low` to 1 at `high`


class ScalarCurves(BaseModel):
    label: str
    window: tuple[float, float]
    density: Density
    ecdf: Ecdf | None
    traces: dict[str, Trace]
    autocorrelations: dict[str, Heights]


class Curves(BaseModel):
    scalars: dict[str, ScalarCurves] = {}


def curves_of(
    fits: Mapping[str, Draws], evidence: Evidence, key: list[int], agreeing: Collection[str]
) -> Curves:
    """A fit is left out of a scalar in which it has NaN or infinite draws."""
    curves = Curves()
    for at in key:
        taken = {name: draws.take(np.array([at]))[0] for name, draws in fits.items()}
        if chains := {name: each for name, each in taken.items() if np.isfinite(each).all()}:
            curves.scalars[evidence.names[at]] = _scalar(chains, evidence, at, agreeing)
    return curves


def _scalar(
    chains: dict[str, Array], evidence: Evidence, at: int, agreeing: Collection[str]
) -> ScalarCurves:
    covering = [title for title, each in evidence.references.items() if each.covers[at]]
    knots = {name: evidence.summaries[name]["knots"][at] for name in chains}
    knots |= {title: evidence.references[title].knots[at] for title in covering}
    trusted = [name for name in chains if name not in evidence.untrusted] or list(chains)
    sound = [name for name in chains if name in agreeing]
    shown = _within_reach(knots, [*covering, *sound] or trusted)
    window = min(knots[name][0] for name in shown), max(knots[name][-1] for name in shown)
    long = {name: each for name, each in chains.items() if each.shape[1] >= MIN_LENGTH}
    return ScalarCurves(
        label=evidence.labels[at],
        window=window,
        density=_density({name: chains[name] for name in shown if name in chains}, window),
        ecdf=_ecdf(long, knots, [name for name in sound or trusted if name in long], trusted),
        traces={name: _trace(each) for name, each in chains.items()},
        autocorrelations={
            name: _autocorrelation(each).tolist()
            for name, each in long.items()
            if not is_constant(each, axis=1).all()
        },
    )


def _within_reach(knots: dict[str, Array], focus: list[str]) -> list[str]:
    low, high = min(knots[name][0] for name in focus), max(knots[name][-1] for name in focus)
    reach = REACH * (high - low) or np.inf
    return [name for name, at in knots.items() if low - reach <= at[0] and at[-1] <= high + reach]


def _density(chains: dict[str, Array], window: tuple[float, float]) -> Density:
    low, high = window
    values = np.unique(np.concatenate([[], *(each.ravel() for each in chains.values())]))
    inside = values[(values >= low) & (values <= high)]
    if len(inside) <= BINS and ((inside % 1 == 0).all() or len(inside) <= BINS / 8):
        masses = {name: [(each == x).mean() for x in inside] for name, each in chains.items()}
        return Density(discrete=True, grid=inside.tolist(), heights=masses)
    edges = np.linspace(low, high, BINS + 1)
    grid, step = (edges[1:] + edges[:-1]) / 2, (high - low) / BINS
    heights = {}
    for name, each in chains.items():
        # Silverman's bandwidth. The kernel's weights sum to 1 within the window, so that a
        # density that is highest at the edge of its support is not drawn as falling there.
        width = max(0.8 * np.ptp(np.quantile(each, [0.25, 0.75])) * each.size**-0.2, step / 2)
        kernel = np.exp(-(((grid[:, None] - grid) / width) ** 2) / 2)
        smooth = kernel @ np.histogram(each, edges)[0] / kernel.sum(axis=1)
        heights[name] = (smooth / each.size / step).tolist()
    return Density(discrete=False, grid=grid.tolist(), heights=heights)


def _ecdf(
    chains: dict[str, Array], knots: dict[str, Array], anchors: list[str], trusted: list[str]
) -> Ecdf | None:
    """Against the exact posterior if it is continuous, and else against the first anchor."""
    exact = EXACT in knots and not any(np.isin(knots[EXACT], x).any() for x in chains.values())
    against = EXACT if exact else next(iter(anchors), None)
    if against is None or not (others := [name for name in chains if name != against]):
        return None
    below = {name: each <= knots[against][:, None, None] for name, each in chains.items()}
    shares = {name: each.mean(axis=(1, 2)) for name, each in below.items()} | {EXACT: KNOT_SHARES}
    sizes = {name: ess(split(each)) for name, each in below.items()}
    least = np.min([sizes[name] for name in [n for n in others if n in trusted] or others], axis=0)
    share = shares[against]
    variance = share * (1 - share) * (1 / least + 1 / sizes.get(against, np.inf))
    return Ecdf(
        against=against,
        shares=share.tolist(),
        differences={name: (shares[name] - share).tolist() for name in others},
        band=(BAND_ERRORS * np.sqrt(variance)).tolist(),
    )


def _trace(chains: Array) -> Trace:
    chains = chains[:TRACE_CHAINS]
    kept = chains[:, :: ceil(chains.size / TRACE_POINTS)]
    low, high = kept.min(), kept.max()
    scaled = (kept - low) / (high - low) if high > low else np.full(kept.shape, 0.5)
    return Trace(low=low, high=high, chains=scaled.round(2).tolist())


def _autocorrelation(chains: Array) -> Array:
    covariance = autocovariance(chains[None] / np.abs(chains).max())[0, : LAGS + 1]
    return np.asarray(covariance / covariance[0])
