"""What a difference means when the two sides do not share their data."""

from harness.checks.protocol import Material
from harness.core.errors import joined
from harness.verdict.ledger import Finding

BEYOND_DATA = ("prior", "jacobian", "constraint")  # kinds of gap that no data can cause


def qualified(finding: Finding, material: Material) -> Finding:
    """Simulated data makes no two models differ. Other data that differs is the first suspect."""
    subjects = set(finding.subjects)
    data = material.scope.data_of(subjects)
    kinds = (
        pair.kind for pair in material.densities.pairs if {pair.first, pair.second} == subjects
    )
    kind = next(kinds, None)
    if (
        finding.outcome != "differs"
        or data is None
        or (kind in BEYOND_DATA and finding.evidence == "density")
    ):
        return finding
    if data.simulated:
        why = (
            f"{data.first} and {data.second} do not simulate the same data, so a difference proves "
            f"nothing. Have both read one file. The check found: {finding.detail}"
        )
        unsure = {"outcome": "undecided", "detail": why, "converse": "", "sides": {}}
        return finding.model_copy(update=unsure)
    said = f" Their data differ: {joined(data.differences)}." if data.differences else ""
    converse = finding.converse and finding.converse + said
    return finding.model_copy(update={"detail": finding.detail + said, "converse": converse})
