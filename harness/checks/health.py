"""Each fit's chains must be sound and long enough before they can agree with anything."""

from collections.abc import Iterator

from harness.checks.protocol import Check, Material, each
from harness.verdict.ledger import Finding, Owed


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    for one in owed:
        (name,) = one.subjects
        why = material.draws.untrusted.get(name) or material.draws.too_short.get(name)
        yield one.found("undecided", why, held_up_by=[name]) if why else one.found("passed")


CHECK = Check("health", "draws", each, _make)
