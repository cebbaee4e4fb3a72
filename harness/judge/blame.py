"""When implementations conflict, decide which of them is the odd one out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from harness.judge.evidence import Evidence
from harness.records import DensityPair

PREFERENCE = 6  # a difference in z² of this much is a likelihood ratio of 20


@dataclass(frozen=True)
class Conflict:
    sides: tuple[str, str]
    outvoted: str | None  # None when neither side has a majority


def density_conflicts(pairs: Sequence[DensityPair], voters: Collection[str]) -> list[Conflict]:
    among = [pair for pair in pairs if pair.first in voters and pair.second in voters]

    def has_majority(name: str) -> bool:
        results = [pair.result for pair in among if name in (pair.first, pair.second)]
        return 1 + results.count("match") > results.count("mismatch")

    return [
        _conflict(pair.first, pair.second, has_majority(pair.first), has_majority(pair.second))
        for pair in among
        if pair.result == "mismatch"
    ]


def draws_conflicts(evidence: Evidence, voters: Sequence[str]) -> list[Conflict]:
    """Everyone else votes on the one test that a pair differs in most, or abstains if unsure."""
    conflicts = []
    for first, second in combinations(voters, 2):
        if not evidence.differ(first, second):
            continue
        test = evidence.between(first, second).worst
        votes: list[str | None] = [first, second]
        for voter in (*voters, *evidence.references):
            if voter in (first, second):
                continue
            z = {side: abs(evidence.between(side, voter).z[test]) for side in (first, second)}
            nearer = min(z, key=z.__getitem__)
            if z[nearer] > evidence.threshold:
                votes.append(None)
            elif abs(z[first] ** 2 - z[second] ** 2) > PREFERENCE:
                votes.append(nearer)
        majorities = (2 * votes.count(side) > len(votes) for side in (first, second))
        conflicts.append(_conflict(first, second, *majorities))
    return conflicts


def to_blame(conflicts: Sequence[Conflict]) -> set[str]:
    """The outvoted, and both sides of any conflict that they do not account for."""
    outvoted = {conflict.outvoted for conflict in conflicts if conflict.outvoted}
    unexplained = (conflict.sides for conflict in conflicts if not outvoted & {*conflict.sides})
    return outvoted.union(*unexplained)


def _conflict(first: str, second: str, first_wins: bool, second_wins: bool) -> Conflict:
    outvoted = None if first_wins == second_wins else second if first_wins else first
    return Conflict((first, second), outvoted)
