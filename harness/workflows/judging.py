"""Make a model's checks, and write the verdicts into its record."""

from collections.abc import Mapping

from harness.checks import make_checks, open_ledger
from harness.checks.measurements import Measurements
from harness.checks.protocol import Material
from harness.runs.records import Model
from harness.verdict.decide import decide
from harness.verdict.ledger import BASELINE, EXACT, FIT, Evidence
from harness.workflows.brief import Brief

CAUGHT_BY = {"exact": EXACT, "baseline": BASELINE, "density": "log density", "draws": "draws"}


def judge(
    brief: Brief, draws: Measurements | None = None, unmade: Mapping[Evidence, str] = {}
) -> Model:
    """`unmade` has the kinds of check that are owed and cannot be made, and why."""
    ledger = open_ledger(brief.scope)
    for name, why in brief.failures.items():
        ledger.fail(name, why)
    for owed in ledger.owed():
        if owed.evidence in unmade:
            ledger.settle(owed.found("undecided", unmade[owed.evidence]))
    make_checks(ledger, Material(brief.scope, draws, brief.densities))

    model = brief.model
    model.ledger, model.densities = ledger.findings, brief.densities.pairs
    broken = (each for each in model.ledger if each.broke and each.check != FIT)
    model.unsettled += dict.fromkeys(finding.detail for finding in broken)
    for name, ruling in decide(ledger).items():
        caught_by = [CAUGHT_BY[kind] for kind in ruling.evidence if ruling.verdict == "differ"]
        record = model.implementations[name]
        model.implementations[name] = record.model_copy(
            update=vars(ruling) | {"caught_by": caught_by}
        )
    return model
