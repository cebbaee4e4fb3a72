"""What a difference means when the two sides do not share their data."""

from harness.checks.protocol import Material
from harness.core.errors import joined
from harness.verdict.ledger import Finding

BEYOND_DATA = ("prior", "jacobian", "constraint")  # kinds of gap that no data can cause


def qualified(finding: Finding, material: Material) -> Finding:
    """Simulated data makes no two models differ. Other data that differs is the first suspect."""
    data = material.scope.data_of(finding.subjects)
    if finding.outcome != "differs" or data is None:
        return finding
    pairs = (p for p in material.densities.pairs if {p.first, p.second} == {*finding.subjects})
    kind = next((pair.kind for pair in pairs), None)
    if kind in BEYOND_DATA and finding.evidence == "density":
        return finding
    if data.simulated:
        why = (
            f"{data.first} and {data.second} do not simulate the same data, so a difference proves "
            f"nothing. Have both read one file. The check found: {finding.detail}"
        )
        unsure = {"outcome": "undecided", "detail": why, "converse": "", "sides": {}}
        return finding.model_copy(update=unsure)
    if not data.differences or (kind and finding.evidence != "density"):  # the densities say it
        return finding
    said = f" Their data differ: {joined(data.differences)}."
    converse = finding.converse and finding.converse + said
    return finding.model_copy(update={"detail": finding.detail + said, "converse": converse})
