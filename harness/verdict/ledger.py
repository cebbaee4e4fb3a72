"""The checks that a model is owed. Each ends as exactly one finding, even if it is never made."""

import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from harness.core.errors import describe

EXACT = "exact posterior"
BASELINE = "recorded baseline"
REFERENCES = (EXACT, BASELINE)
FIT = "fit"  # owed to every implementation, and undecided if it gave nothing to check

Verdict = Literal["agree", "differ", "inconclusive", "failed"]
Expectation = Literal["agree", "differ", "close"]
Evidence = Literal["exact", "baseline", "density", "draws"]
Outcome = Literal["passed", "differs", "not applicable", "undecided"]


class Finding(BaseModel):
    check: str
    evidence: Evidence
    subjects: tuple[str, ...]  # one implementation, two, or one and then a reference
    outcome: Outcome
    variables: list[str] = []  # that it covers; none if it is about the subjects as a whole
    detail: str = ""
    converse: str = ""  # `detail` as seen from the second subject, where that reads otherwise
    held_up_by: list[str] = []  # the subjects whose own draws leave it undecided
    at_fault: list[str] = []  # the variables that differ
    effect: float | None = None  # the size of a difference, in the units of the tolerance
    resolution: float | None = None  # the largest difference not ruled out
    # For third parties, the subject that their draws side with, or None if they contradict both.
    sides: dict[str, str | None] = {}

    @property
    def broke(self) -> bool:
        """Whether, for all that is known, it would have found a difference."""
        return self.outcome == "undecided" and not self.held_up_by

    def other(self, subject: str) -> str:
        return self.subjects[self.subjects[0] == subject]

    def seen_by(self, subject: str) -> str:
        return self.detail if subject == self.subjects[0] else self.converse or self.detail


@dataclass(frozen=True)
class Entrant:
    identity: str  # the same for copies of one implementation
    expect: Expectation = "agree"


@dataclass(frozen=True)
class Owed:
    check: str
    evidence: Evidence
    subjects: tuple[str, ...]
    variables: tuple[str, ...] = ()  # a check for each; none for one check of the whole

    def found(self, outcome: Outcome, detail: str = "", **more: object) -> Finding:
        """The finding, for all of its variables unless `more` names some."""
        return Finding.model_validate(vars(self) | {"outcome": outcome, "detail": detail} | more)


class Ledger:
    def __init__(
        self,
        entrants: Mapping[str, Entrant],
        variables: Iterable[str],
        tolerance: float,
        owed: Iterable[Owed],
    ) -> None:
        self.entrants = dict(entrants)
        self.variables = list(variables)
        self.tolerance = tolerance
        self._findings: list[Finding] = []
        self._open = {(each.check, each.subjects): each for each in owed}

    @property
    def findings(self) -> list[Finding]:
        """With whatever is still owed as undecided."""
        unmade = "The {} check was owed, and was not made."
        return self._findings + [o.found("undecided", unmade.format(o.check)) for o in self.owed()]

    def owed(self, check: str | None = None) -> list[Owed]:
        return [each for each in self._open.values() if check in (None, each.check)]

    def settle(self, finding: Finding) -> None:
        key = finding.check, finding.subjects
        owed, covered = self._open[key], set(finding.variables)
        if covered - set(owed.variables) or (owed.variables and not covered):
            raise ValueError(f"{finding} was not owed.")
        self._findings.append(finding)
        if rest := tuple(variable for variable in owed.variables if variable not in covered):
            self._open[key] = Owed(owed.check, owed.evidence, owed.subjects, rest)
        else:
            del self._open[key]

    def fail(self, name: str, why: str) -> None:
        """Settle all that concerns an implementation with nothing to check."""
        self._findings.append(Owed(FIT, "draws", (name,)).found("undecided", why))
        for owed in self.owed():
            if name in owed.subjects:
                self.settle(owed.found("undecided", f"{name} failed.", held_up_by=[name]))

    def abandon(self, why: str, check: str | None = None) -> None:
        for owed in self.owed(check):
            self.settle(owed.found("undecided", why))

    @contextmanager
    def attempting(self, check: str) -> Iterator[None]:
        """If the block raises, what the check still owes is undecided, and others carry on."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.abandon(f"The {check} check broke: {describe(error, Path.cwd())}", check)
