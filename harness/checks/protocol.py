"""What a check is, and what it has to work from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from harness.checks.measurements import Measurements
from harness.runs.records import DataPair, Densities
from harness.verdict.ledger import Entrant, Evidence, Finding, Owed

Subjects = Iterable[tuple[str, ...]]


@dataclass(frozen=True)
class Scope:
    """What is asked of one model, known before anything runs."""

    entrants: dict[str, Entrant]
    variables: tuple[str, ...]
    tolerance: float
    evidence: tuple[Evidence, ...]  # the kinds of check that are owed
    false_alarms: float  # this model's share of the run's
    data: Sequence[DataPair] = ()

    def data_of(self, subjects: Iterable[str]) -> DataPair | None:
        return next((each for each in self.data if {each.first, each.second} == {*subjects}), None)


@dataclass(frozen=True)
class Material:
    scope: Scope
    measurements: Measurements | None = None
    densities: Densities = field(default_factory=Densities)

    @property
    def draws(self) -> Measurements:
        assert self.measurements, "no draws were measured"
        return self.measurements


@dataclass(frozen=True)
class Check:
    name: str
    evidence: Evidence
    subjects: Callable[[Scope], Subjects]
    make: Callable[[list[Owed], Material], Iterable[Finding]]
    by_variable: bool = False


def each(scope: Scope) -> Subjects:
    return ((name,) for name in scope.entrants)


def pairs(scope: Scope) -> Subjects:
    return combinations(scope.entrants, 2)


def against(reference: str) -> Callable[[Scope], Subjects]:
    return lambda scope: ((name, reference) for name in scope.entrants)
