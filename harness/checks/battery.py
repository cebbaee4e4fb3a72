"""What every test of one fit's draws against another's does with its z values."""

from collections.abc import Callable, Iterable

from harness.checks.measurements import Measurements
from harness.checks.protocol import Material
from harness.verdict.ledger import Finding, Owed

PREFERENCE = 6  # a difference in z² of this much is a likelihood ratio of 20


def sides_taken(
    pair: tuple[str, ...], thirds: Iterable[str], z: Callable[[str, str], float], threshold: float
) -> dict[str, str | None]:
    """Everyone else votes on the one test that a pair differs in most, or abstains if unsure."""
    sides: dict[str, str | None] = {}
    for third in (name for name in thirds if name not in pair):
        distance = {side: abs(z(side, third)) for side in pair}
        nearer, further = sorted(pair, key=distance.__getitem__)
        if distance[nearer] > threshold:
            sides[third] = None
        elif distance[further] ** 2 - distance[nearer] ** 2 > PREFERENCE:
            sides[third] = nearer
    return sides


def held_up(owed: Owed, reasons: dict[str, str], **more: object) -> Finding | None:
    """Undecided, if the chains of one of its subjects are among those with a reason."""
    if not (culprits := [name for name in owed.subjects if name in reasons]):
        return None
    return owed.found("undecided", reasons[culprits[0]], held_up_by=culprits, **more)


def needless(owed: Owed, draws: Measurements) -> Finding | None:
    """The finding of a further test that the chains cannot bear, or the marginals have settled."""
    first, second = owed.subjects
    if finding := held_up(owed, draws.untrusted):
        return finding
    if draws.differ(first, second) or not draws.between(first, second).bound.any():
        return owed.found("not applicable")
    return None


def known_to_differ(owed: Owed, material: Material) -> bool:
    """If so, no more precision is owed."""
    pairs = (p for p in material.densities.pairs if {p.first, p.second} == set(owed.subjects))
    return material.draws.differ(*owed.subjects) or any(p.result == "mismatch" for p in pairs)
