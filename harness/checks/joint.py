"""What no single scalar shows: dependence, and a small change that many have in common.

Half of the chains are searched for the worst pairs and directions, and only those are tested, on
the other half. So the search spends none of the false alarms.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from harness.checks import phrasing
from harness.checks.battery import held_up, known_to_differ, needless, sides_taken
from harness.checks.measurements import SHARES, Measurements
from harness.checks.probes import Pair, Probe, fixed_probes, searched_probes
from harness.checks.protocol import Check, Material, pairs
from harness.checks.soundness import MIN_ESS
from harness.core.contrast import Contrast, contrast, threshold
from harness.core.draws import Array
from harness.core.errors import listing
from harness.core.features import SCORES, Moments, moments_of
from harness.verdict.ledger import Finding, Owed


class Tester:
    def __init__(self, draws: Measurements) -> None:
        self._draws = draws
        self._moments = cache(self._measure)

    def moments(self, name: str, probes: list[Probe]) -> Moments:
        return Moments(*np.transpose([self._moments(name, probe) for probe in probes]))

    def contrast(self, first: str, second: str, probes: list[Probe]) -> Contrast:
        ours, theirs = self.moments(first, probes), self.moments(second, probes)
        found = contrast(ours, theirs)
        # A sum can be far stickier than its terms, and then its error cannot be estimated.
        found.z[np.minimum(ours.ess, theirs.ess) < MIN_ESS / 2] = 0
        return found

    def _measure(self, name: str, probe: Probe) -> tuple[float, ...]:
        if not self._draws.layout.has(name)[list(probe.scalars)].all():
            return np.nan, np.nan, np.nan
        found = moments_of(probe.series(self._draws.codes[name])[None])
        return found.mean[0], found.variance[0], found.ess[0]


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    draws, among, waiting = material.draws, {}, {}
    for one in owed:
        first, second = one.subjects
        if finding := needless(one, draws):
            yield finding
        elif (shared := _moving(draws, first) & _moving(draws, second)).sum() < 2:
            yield one.found("not applicable")
        else:
            among[first, second], waiting[first, second] = shared, one
    if not waiting:
        return
    sizes = {name: each.ess[:, 0] for name, each in draws.moments.items()}
    probes = searched_probes(draws.layout, draws.codes, sizes, among)
    probes = {pair: [*fixed_probes(draws.layout, among[pair]), *probes[pair]] for pair in waiting}
    limit = threshold(sum(map(len, probes.values())), SHARES["joint"] * material.scope.false_alarms)
    tester = Tester(draws)
    for pair, one in waiting.items():
        found = tester.contrast(*pair, probes[pair])
        if np.abs(found.z).max() > limit:
            yield _difference(one, draws, tester, probes[pair], found, limit)
        else:
            yield _agreement(one, material, tester, probes[pair], found)


def _moving(draws: Measurements, name: str) -> Array:
    return np.asarray(np.ptp(draws.summaries[name].knots, axis=1) > 0)


def _difference(
    owed: Owed,
    draws: Measurements,
    tester: Tester,
    probes: list[Probe],
    found: Contrast,
    limit: float,
) -> Finding:
    first, second = pair = owed.subjects
    # Two scalars are easier to look into than many, so they are named if they differ at all.
    of_two = np.array([len(each.scalars) == 2 for each in probes]) & (np.abs(found.z) > limit)
    worst = int((np.abs(found.z) * (of_two if of_two.any() else 1)).argmax())
    probe = probes[worst]
    return owed.found(
        "differs",
        _described(draws, tester, probe, (first, second)),
        converse=_described(draws, tester, probe, (second, first)),
        at_fault=list(dict.fromkeys(draws.layout.variables[at] for at in probe.scalars)),
        effect=found.size[of_two].max() if of_two.any() else None,
        resolution=found.bound[of_two].max(initial=draws.between(first, second).bound.max()),
        sides=sides_taken(
            pair, draws.trusted, lambda a, b: tester.contrast(a, b, [probe]).z[0], limit
        ),
    )


def _agreement(
    owed: Owed, material: Material, tester: Tester, probes: list[Probe], found: Contrast
) -> Finding:
    """The pairs that were fixed in advance must also be within the tolerance."""
    draws = material.draws
    bounds = found.bound * [len(each.scalars) == 2 and not each.searched for each in probes]
    widest = probes[int(bounds.argmax())]
    if bounds.max() < material.scope.tolerance:
        return owed.found("passed", resolution=bounds.max())
    if known_to_differ(owed, material):
        return owed.found("not applicable")
    sizes = {name: tester.moments(name, [widest]).ess[0] for name in owed.subjects}
    subject = "dependence of " + " and ".join(draws.layout.names[at] for at in widest.scalars)
    return held_up(owed, draws.too_short) or owed.found(
        "undecided",
        phrasing.imprecise(subject, bounds.max(), material.scope.tolerance),
        held_up_by=[name for name in sizes if sizes[name] == min(sizes.values())],
        resolution=bounds.max(),
    )


def _described(draws: Measurements, tester: Tester, probe: Probe, pair: Pair) -> str:
    layout, scalars = draws.layout, list(probe.scalars)
    if len(scalars) == 2:
        own, other = (
            np.asarray(np.corrcoef(SCORES[draws.codes[n][scalars]].reshape(2, -1)))[0, 1]
            for n in pair
        )
        names = " and ".join(map(layout.title, scalars))
        return f"the rank correlation of {names} is {own:.2f} against {other:.2f}."
    variables = listing(dict.fromkeys(layout.variables[at] for at in scalars), 6)
    together = f"the {len(scalars):,} scalars of {variables}, taken together,"
    if probe.searched:
        return f"{together} differ in {probe.aspect}, each by too little to show alone."
    own, other = (tester.moments(name, [probe]).mean[0] for name in pair)
    if probe.aspect == "location":
        shift = phrasing.shown(abs(own - other) / len(scalars) ** 0.5)
        return f"{together} are {shift} sd {'higher' if own > other else 'lower'}."
    ratio = phrasing.shown((own / max(other, 1e-12)) ** 0.5, (own / max(other, 1e-12)) ** 0.5 - 1)
    return (
        f"{together} have {'a sum with ' * (probe.aspect == 'dependence')}{ratio} times the spread."
    )


CHECK = Check("joint", "draws", pairs, _make)
