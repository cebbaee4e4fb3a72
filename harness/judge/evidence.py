"""Every test of a model's draws, before anyone is blamed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, islice, zip_longest

import numpy as np

from harness.draws import Array, Draws
from harness.draws.diagnostics import MIN_LENGTH
from harness.judge import features, health
from harness.judge.contrast import FALSE_ALARMS, Contrast, contrast, threshold
from harness.judge.features import ASPECTS, Features
from harness.judge.reference import Reference
from harness.judge.summary import Summary, by_blocks, summarise

MAX_LINKED = 12  # scalars among which dependence is compared


@dataclass(frozen=True)
class Evidence:
    variables: list[str]  # of each scalar
    names: list[str]
    labels: list[str]
    linked: list[tuple[int, int]]  # the pairs of scalars whose dependence is tested
    summaries: dict[str, Summary]  # of fits and references
    references: Mapping[str, Reference]
    features: dict[str, Features]  # of fits, on their common knots
    untrusted: dict[str, str]  # fits that can neither agree nor differ, and why
    too_short: dict[str, str]  # fits that can differ but not agree
    contrasts: dict[tuple[str, str], Contrast]  # each pair once, with a reference second
    threshold: float

    def between(self, first: str, second: str) -> Contrast:
        if (first, second) in self.contrasts:
            return self.contrasts[first, second]
        reverse = self.contrasts[second, first]
        return Contrast(-reverse.z, reverse.bound)

    def differ(self, first: str, second: str) -> bool:
        return self.between(first, second).exceeds(self.threshold)

    def per_scalar(self, tests: Array) -> Array:
        """The marginal tests as (scalar, aspect)."""
        return tests[: len(self.names) * len(ASPECTS)].reshape(-1, len(ASPECTS))

    def subject(self, test: int) -> tuple[tuple[int, ...], str]:
        """The scalar or two that a test is about, and the aspect."""
        scalar, aspect = divmod(test, len(ASPECTS))
        if scalar < len(self.names):
            return (scalar,), ASPECTS[aspect]
        return self.linked[(test - len(self.names) * len(ASPECTS)) // 2], "dependence"


def gather(
    fits: Mapping[str, Draws],
    references: Mapping[str, Reference] | None = None,
    expected_to_differ: Collection[str] = (),
    false_alarms: float = FALSE_ALARMS,
) -> Evidence:
    """`fits` must be aligned."""
    references = references or {}
    variables, names, labels = map(list, zip(*next(iter(fits.values())).scalars(), strict=True))
    summaries = {name: summarise(draws) for name, draws in fits.items()}
    varies = np.any([summary["varies"] for summary in summaries.values()], axis=0)
    untrusted, too_short = {}, {}
    for name, draws in fits.items():
        if why := health.why_untrusted(draws, summaries[name], names, varies):
            untrusted[name] = why
        elif why := health.why_too_short(draws, summaries[name], names):
            too_short[name] = why

    testable = [n for n in fits if summaries[n]["finite"].all() and fits[n].length >= MIN_LENGTH]
    sound = [name for name in testable if name not in untrusted and name not in expected_to_differ]
    chosen = _spread_over_variables(variables, varies)
    found, contrasts = {}, {}
    if testable:
        knots = np.median([summaries[name]["knots"] for name in sound or testable], axis=0)
        found = {name: _features(fits[name], knots, chosen) for name in testable}
        contrasts = {(a, b): contrast(found[a], found[b]) for a, b in combinations(testable, 2)}
    for title, reference in references.items():
        for name in testable:
            own = marginal_moments(fits[name], reference.knots)
            size = len(found[name].mean)
            contrasts[name, title] = contrast(_padded(own, size), _padded(reference.moments, size))
    tests = sum(np.count_nonzero(each.bound) for each in contrasts.values())
    return Evidence(
        variables,
        names,
        labels,
        list(combinations(chosen.tolist(), 2)),
        summaries | {title: reference.summary for title, reference in references.items()},
        references,
        found,
        untrusted,
        too_short,
        contrasts,
        threshold(int(tests), false_alarms),
    )


def marginal_moments(draws: Draws, knots: Array) -> dict[str, Array]:
    edges = features.edges_of(knots)
    return by_blocks(
        draws, lambda at, block: features.marginal(features.codes_of(block, edges[at]))
    )


def _features(draws: Draws, knots: Array, linked: Array) -> Features:
    marginal = marginal_moments(draws, knots)
    codes = features.codes_of(draws.take(linked), features.edges_of(knots[linked]))
    joint = features.dependence(codes)
    return Features(**{key: np.append(marginal[key], joint[key]) for key in joint})


def _padded(marginal: dict[str, Array], size: int) -> Features:
    """With nothing to say on dependence."""
    blank = np.full(size - marginal["mean"].size, np.nan)
    return Features(**{key: np.append(values, blank) for key, values in marginal.items()})


def _spread_over_variables(variables: list[str], varies: Array) -> Array:
    """The first scalar of each variable, then the second of each, and so on."""
    members: dict[str, list[int]] = {}
    for position in np.flatnonzero(varies).tolist():
        members.setdefault(variables[position], []).append(position)
    in_turn = (at for at in chain.from_iterable(zip_longest(*members.values())) if at is not None)
    return np.array(sorted(islice(in_turn, MAX_LINKED)), dtype=int)
