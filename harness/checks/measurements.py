"""What the checks on draws share: each fit's summary, and its marginals against all others'."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from harness.checks import soundness
from harness.core.contrast import CERTAIN, FALSE_ALARMS, Contrast, contrast, threshold
from harness.core.diagnostics import MIN_LENGTH, ROUNDING
from harness.core.draws import Array
from harness.core.features import Moments, codes_of, edges_of, marginal
from harness.core.layout import Layout
from harness.core.rounding import Rounding, denoised, rounding_of
from harness.core.summary import Estimates, Summary, summarise
from harness.runs.baseline import Dependence

# How a model's false alarms are spent.
SHARES = {"marginals": 0.6, "tails": 0.15, "joint": 0.2, "recorded dependence": 0.05}


@dataclass(frozen=True)
class Reference:
    """A posterior to judge fits against. Its rows are the layout's scalars."""

    estimates: Estimates
    edges: Array
    moments: Moments
    rounding: Rounding = field(default_factory=Rounding)
    dependence: Dependence | None = None
    shortcoming: str = ""  # why passing it is not enough

    @property
    def covers(self) -> Array:
        return np.asarray(~np.isnan(self.estimates.knots[:, 0]))


@dataclass(frozen=True)
class Measurements:
    layout: Layout
    summaries: dict[str, Summary]
    roundings: dict[str, Rounding]
    references: Mapping[str, Reference]
    untrusted: dict[str, str]  # fits that can neither agree nor differ, and why
    too_short: dict[str, str]  # fits that can differ but not agree
    codes: dict[str, Array]  # of the fits that can be tested, on their common knots
    moments: dict[str, Moments]
    contrasts: dict[tuple[str, str], Contrast]  # each pair once, with a reference second
    threshold: float

    @property
    def estimates(self) -> dict[str, Estimates]:
        return self.summaries | {title: each.estimates for title, each in self.references.items()}

    @property
    def trusted(self) -> list[str]:
        return [name for name in self.summaries if name not in self.untrusted]

    def between(self, first: str, second: str) -> Contrast:
        """Shaped (scalar, aspect)."""
        if (first, second) in self.contrasts:
            return self.contrasts[first, second]
        reverse = self.contrasts[second, first]
        return replace(reverse, z=-reverse.z)

    def differ(self, first: str, second: str) -> bool:
        return bool(np.abs(self.between(first, second).z).max() > self.threshold)


@dataclass(frozen=True)
class Coded(Moments):
    codes: Array


def measure(
    layout: Layout,
    references: Mapping[str, Reference] | None = None,
    sidelined: Collection[str] = (),
    false_alarms: float = FALSE_ALARMS,
) -> Measurements:
    """The `sidelined` fits are expected to differ, and have no say in the common knots."""
    references = references or {}
    roundings = {name: rounding_of(draws) for name, draws in layout.fits.items()}
    layout = replace(
        layout, fits={n: denoised(fit, roundings[n]) for n, fit in layout.fits.items()}
    )
    summaries = {name: summarise(layout, name) for name in layout.fits}
    varies = np.any([summary.varies for summary in summaries.values()], axis=0)
    untrusted, too_short = {}, {}
    for name, summary in summaries.items():
        if why := soundness.why_untrusted(layout, name, summary, varies):
            untrusted[name] = why
        elif why := soundness.why_too_short(layout, name, summary):
            too_short[name] = why

    testable = [
        n for n, s in summaries.items() if s.finite.all() and layout.fits[n].length >= MIN_LENGTH
    ]
    sound = [name for name in testable if name not in untrusted and name not in sidelined]
    knots = _common_knots(
        [summaries[name].knots for name in sound], [summaries[n].knots for n in testable]
    )
    edges = edges_of(knots, roundings.values()) if testable else knots
    coded = {name: coded_on(layout, name, edges) for name in testable}
    contrasts = {}
    for a, b in combinations(testable, 2):
        sides = [(summaries[name], roundings[name]) for name in (a, b)]
        contrasts[a, b] = _with_constants(contrast(coded[a], coded[b]), *sides)
    for title, reference in references.items():
        for name in testable:
            found = contrast(coded_on(layout, name, reference.edges), reference.moments)
            sides = [(summaries[name], roundings[name]), (reference.estimates, reference.rounding)]  # type: ignore[list-item]
            contrasts[name, title] = _with_constants(found, *sides)
    tests = sum(np.count_nonzero(each.bound) for each in contrasts.values())
    return Measurements(
        layout,
        summaries,
        roundings,
        references,
        untrusted,
        too_short,
        {name: each.codes for name, each in coded.items()},
        dict(coded),
        contrasts,
        threshold(int(tests), SHARES["marginals"] * false_alarms),
    )


def coded_on(layout: Layout, fit: str, edges: Array) -> Coded:
    def work(scalars: Array, block: Array) -> Coded:
        codes = codes_of(block, edges[scalars])
        return Coded(**vars(marginal(codes)), codes=codes)

    coded = layout.by_blocks(fit, work)
    coded.mean[~layout.has(fit)] = np.nan
    return coded


def _common_knots(preferred: list[Array], every: list[Array]) -> Array:
    """The median of the preferred knots, or of all for a scalar that those lack."""
    with warnings.catch_warnings(action="ignore"):  # of a scalar that none of them has
        usual, fallback = (np.nanmedian(each, axis=0) for each in (preferred or every, every))
    return np.nan_to_num(np.where(np.isnan(usual), fallback, usual))


def _with_constants(found: Contrast, *sides: tuple[Estimates, Rounding]) -> Contrast:
    """Two constants must be equal, as far as the coarser of their files can tell."""
    ends = [each.extremes if isinstance(each, Summary) else each.knots for each, _ in sides]
    steady = [np.ptp(each, axis=1) <= ROUNDING * np.abs(each[:, 0]) for each in ends]
    rows = np.flatnonzero(steady[0] & steady[1] & (found.bound[:, 0] > 0))
    doubt = np.maximum(*(rounding.doubt(each.median[rows]) for each, rounding in sides))
    gap = sides[0][0].median[rows] - sides[1][0].median[rows]
    rows, gap = rows[np.abs(gap) > doubt], gap[np.abs(gap) > doubt]
    found.z[rows, 0], found.size[rows, 0], found.bound[rows, 0] = (
        CERTAIN * np.sign(gap),
        CERTAIN,
        CERTAIN,
    )
    return found
