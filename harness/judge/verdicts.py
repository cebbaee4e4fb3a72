"""From evidence to a verdict for each implementation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from harness.draws import Array
from harness.judge import findings
from harness.judge.blame import density_conflicts, draws_conflicts, to_blame
from harness.judge.evidence import Evidence
from harness.records import DensityPair, Verdict

ALONE = (
    "There is nothing sound to compare it with. It needs a second implementation that "
    "converges and is not itself in doubt, an exact posterior or a baseline."
)


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    resolution: float | None = None
    caught_by: list[str] = field(default_factory=list)


def rule(
    evidence: Evidence,
    tolerance: float,
    densities: Sequence[DensityPair] = (),
    expected_to_differ: Collection[str] = (),
) -> dict[str, Ruling]:
    """Implementations that are expected to differ are judged, but have no say on the others."""
    fits = [name for name in evidence.summaries if name not in evidence.references]
    voters = [name for name in fits if name not in expected_to_differ] or fits
    trusted = [name for name in fits if name not in evidence.untrusted]

    def draws_rivals(name: str, others: Sequence[str]) -> list[str]:
        able = [other for other in others if other in trusted or other in evidence.references]
        return [o for o in able if name in trusted and o != name and evidence.differ(name, o)]

    blamed = {name for name in fits if draws_rivals(name, list(evidence.references))}
    standing = [name for name in voters if name not in blamed]
    blamed |= to_blame(
        draws_conflicts(evidence, [name for name in standing if name in trusted])
        + density_conflicts(densities, standing)
    )
    cleared = [name for name in voters if name not in blamed]
    rulings = {}
    for name in fits:
        for others in cleared, voters:
            rivals = draws_rivals(name, [*evidence.references, *others])
            mismatches = findings.mismatches(densities, name, others)
            if rivals or mismatches or (cleared and name not in blamed):
                break
        if name in blamed or (name not in voters and (rivals or mismatches)):
            checks = [r if r in evidence.references else "draws" for r in rivals]
            caught_by = list(dict.fromkeys(checks + ["log density"] * bool(mismatches)))
            reason = findings.differs(evidence, name, rivals, mismatches, alone=bool(cleared))
            rulings[name] = Ruling("differ", reason, caught_by=caught_by)
        elif why := evidence.untrusted.get(name) or evidence.too_short.get(name):
            rulings[name] = Ruling("inconclusive", why)

    rulings |= _agreement(evidence, [name for name in voters if name not in rulings], tolerance)
    agreeing = [name for name in voters if rulings[name].verdict == "agree"]
    for name in fits:
        if name not in rulings:
            rulings[name] = _agreement(evidence, [name, *agreeing], tolerance)[name]
    return {name: rulings[name] for name in fits}


def rule_on_densities(
    names: Sequence[str], densities: Sequence[DensityPair], expected_to_differ: Collection[str]
) -> dict[str, Ruling]:
    """Verdicts from log densities alone."""
    voters = [name for name in names if name not in expected_to_differ] or names
    blamed = to_blame(density_conflicts(densities, voters))
    cleared = [name for name in voters if name not in blamed]
    rulings = {}
    for name in names:
        mismatches = findings.mismatches(densities, name, cleared) or findings.mismatches(
            densities, name, voters if name in blamed or not cleared else ()
        )
        own = [pair for pair in densities if name in (pair.first, pair.second)]
        if mismatches and name not in cleared:
            reason = findings.density_differs(mismatches)
            rulings[name] = Ruling("differ", reason, caught_by=["log density"])
        elif any(pair.result == "match" for pair in own):
            rulings[name] = Ruling("agree", "Its log density matches, up to a constant.")
        else:
            detail = next((pair.detail for pair in own if pair.result == "not comparable"), "")
            reason = f"Not comparable by log density, so its draws must decide. {detail}"
            rulings[name] = Ruling("inconclusive", reason.strip())
    return rulings


def _agreement(evidence: Evidence, group: list[str], tolerance: float) -> dict[str, Ruling]:
    """Drop the least precise fits until the rest are provably within tolerance of each other."""
    rulings = {}
    covered = np.zeros(len(evidence.names), bool)
    for reference in evidence.references.values():
        covered |= reference.covers

    def bounds(first: str, second: str) -> Array:
        bound = evidence.between(first, second).bound.copy()
        if second not in evidence.references:  # a reference judges its scalars alone
            evidence.per_scalar(bound)[covered] = 0
        return bound

    group = list(group)
    while group:
        pairs = [*combinations(group, 2), *((a, b) for a in group for b in evidence.references)]
        widest = {pair: float(bounds(*pair).max()) for pair in pairs}
        loose = max(widest, key=widest.__getitem__, default=None)
        if loose is None or widest[loose] < tolerance:
            break
        test = int(bounds(*loose).argmax())
        weaker = min(set(loose) & set(group), key=lambda n: (evidence.features[n].ess[test], n))
        reason = findings.imprecise(evidence, test, widest[loose], tolerance)
        rulings[weaker] = Ruling("inconclusive", reason, widest[loose])
        group.remove(weaker)
    for name in group:
        if len(group) == 1 and not covered.all():
            rulings[name] = Ruling("inconclusive", ALONE)
        else:
            resolution = max(width for pair, width in widest.items() if name in pair)
            peers = [other for other in group if other != name]
            reason = findings.agrees(list(evidence.references), peers, resolution)
            rulings[name] = Ruling("agree", reason, resolution)
    return rulings
