"""Work out what the standard figures show of a few scalars."""

from collections.abc import Collection
from math import ceil

import numpy as np

from harness.checks.measurements import Measurements
from harness.core.diagnostics import MIN_LENGTH, autocovariance, ess, is_constant, split
from harness.core.draws import Array
from harness.core.features import KNOT_SHARES
from harness.runs.curves import BAND_ERRORS, Curves, Density, Ecdf, ScalarCurves, Trace
from harness.verdict.ledger import EXACT

BINS = 80
LAGS = 30
TRACE_POINTS = 400
TRACE_CHAINS = 8
REACH = 2  # a fit further than this many ranges from the others would squash them flat


def curves_of(draws: Measurements, key: list[int], agreeing: Collection[str]) -> Curves:
    """A fit is left out of a scalar in which it has NaN or infinite draws."""
    curves, layout = Curves(), draws.layout
    for at in key:
        taken = {
            name: layout.take(name, np.array([at]))[0]
            for name in layout.fits
            if layout.has(name)[at]
        }
        if chains := {name: each for name, each in taken.items() if np.isfinite(each).all()}:
            curves.scalars[layout.names[at]] = _scalar(chains, draws, at, agreeing)
    return curves


def _scalar(
    chains: dict[str, Array], draws: Measurements, at: int, agreeing: Collection[str]
) -> ScalarCurves:
    covering = [title for title, each in draws.references.items() if each.covers[at]]
    knots = {name: draws.estimates[name].knots[at] for name in (*chains, *covering)}
    trusted = [name for name in chains if name not in draws.untrusted] or list(chains)
    sound = [name for name in chains if name in agreeing]
    shown = _within_reach(knots, [*covering, *sound] or trusted)
    window = min(knots[name][0] for name in shown), max(knots[name][-1] for name in shown)
    long = {name: each for name, each in chains.items() if each.shape[1] >= MIN_LENGTH}
    return ScalarCurves(
        label=draws.layout.labels[at],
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
