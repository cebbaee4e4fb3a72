"""When implementations conflict, decide which of them is the odd one out.

Only a check that was made can win a vote. One that broke counts against both sides, since it
might have gone either way.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from harness.verdict.ledger import FIT, REFERENCES, Finding, Ledger, Outcome


class Case:
    """A ledger, indexed by subjects."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._about: dict[frozenset[str], list[Finding]] = {}
        for finding in ledger.findings:
            self._about.setdefault(frozenset(finding.subjects), []).append(finding)
        self.failed = {f.subjects[0]: f.detail for f in ledger.findings if f.check == FIT}
        self.names = [name for name in ledger.entrants if name not in self.failed]
        plain = [name for name in self.names if ledger.entrants[name].expect == "agree"]
        self.voters = plain or self.names

    def about(self, *subjects: str) -> list[Finding]:
        return self._about.get(frozenset(subjects), [])

    def against(self, name: str, others: Iterable[str], outcome: Outcome) -> list[Finding]:
        pairs = (self.about(name, other) for other in others if other != name)
        return [finding for pair in pairs for finding in pair if finding.outcome == outcome]

    def identity(self, name: str) -> str:
        return name if name in REFERENCES else self.ledger.entrants[name].identity

    def with_copies(self, names: Iterable[str]) -> set[str]:
        identities = set(map(self.identity, names))
        return {name for name in self.voters if self.identity(name) in identities}


@dataclass(frozen=True)
class Blame:
    refuted: set[str]  # by a reference, or by a majority
    deadlocked: set[str]  # in a conflict that no majority settles
    doubted: dict[str, Finding]  # would not be cleared if this check, which broke, had differed

    @property
    def blamed(self) -> set[str]:
        return self.refuted | self.deadlocked


def assign_blame(case: Case) -> Blame:
    refuted = case.with_copies(n for n in case.voters if case.against(n, REFERENCES, "differs"))
    standing = [name for name in case.voters if name not in refuted]
    unproven = case.with_copies(
        name
        for name in standing
        if any(f.broke for f in case.against(name, REFERENCES, "undecided"))
    )
    ties, suspicions = [], []
    for pair in combinations(standing, 2):
        differs = any(finding.outcome == "differs" for finding in case.about(*pair))
        broken = next((finding for finding in case.about(*pair) if finding.broke), None)
        if not (differs or broken):
            continue
        winner = _winner(case, pair, standing, unproven)
        losers = {name for name in pair if name != winner}
        if differs and winner:
            refuted |= case.with_copies(losers)
        elif differs:
            ties.append(losers)
        elif broken:
            suspicions.append((losers, broken))
    deadlocked = case.with_copies(name for tie in ties if not tie & refuted for name in tie)
    doubted = {
        name: finding
        for losers, finding in suspicions
        if not refuted.intersection(finding.subjects)
        for name in losers
    }
    return Blame(refuted, deadlocked, doubted)


def _winner(
    case: Case, pair: tuple[str, str], standing: list[str], unproven: set[str]
) -> str | None:
    """The side that has a majority of those with a view. Copies have one vote between them."""
    ballots: dict[str, set[str | None]] = {case.identity(side): {side} for side in pair}
    if len(ballots) == 1:
        return None
    parties = set(ballots)
    for third in (*standing, *REFERENCES):
        if case.identity(third) not in parties:
            views = {None} if third in unproven else _views(case, pair, third)
            ballots.setdefault(case.identity(third), set()).update(views)
    cast = [views for views in ballots.values() if views]
    winners = (side for side in pair if 2 * cast.count({side}) > len(cast))
    return next((side for side in winners if side not in unproven), None)


def _views(case: Case, pair: tuple[str, str], third: str) -> set[str | None]:
    """Whom a third party sides with: None for neither, and nothing if it cannot tell."""

    def density(*subjects: str) -> set[str]:
        found = (each for each in case.about(*subjects) if each.evidence == "density")
        return {"broke" if each.broke else each.outcome for each in found}

    if density(*pair) & {"differs", "broke"}:  # proof outranks what the draws are too coarse for
        matched = [side for side in pair if "passed" in density(side, third)]
        if len(matched) == 1:
            return {matched[0]}
        if any(density(side, third) & {"differs", "broke"} for side in pair):
            return {None}
    draws = [finding for finding in case.about(*pair) if finding.evidence == "draws"]
    if any(finding.broke for finding in draws):
        return {None}
    return {finding.sides[third] for finding in draws if third in finding.sides}
