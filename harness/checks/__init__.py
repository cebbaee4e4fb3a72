"""The checks. Each is a module whose `CHECK` says what is owed and finds out, and a line here."""

from harness.checks import baseline, density, exact, health, joint, marginals, tails
from harness.checks.own_data import qualified
from harness.checks.protocol import Material, Scope
from harness.verdict.ledger import Ledger, Owed

CHECKS = (
    health.CHECK,
    exact.CHECK,
    baseline.CHECK,
    baseline.DEPENDENCE,
    marginals.CHECK,
    tails.CHECK,
    joint.CHECK,
    density.OWN,
    density.CHECK,
)


def open_ledger(scope: Scope) -> Ledger:
    owed = (
        Owed(check.name, check.evidence, subjects, scope.variables * check.by_variable)
        for check in CHECKS
        if check.evidence in scope.evidence
        for subjects in check.subjects(scope)
    )
    return Ledger(scope.entrants, scope.variables, scope.tolerance, owed)


def make_checks(ledger: Ledger, material: Material) -> None:
    for check in CHECKS:
        if owed := ledger.owed(check.name):
            with ledger.attempting(check.name):
                for finding in check.make(owed, material):
                    ledger.settle(qualified(finding, material))
