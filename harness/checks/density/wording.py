"""What the density check found, in sentences."""

from harness.checks.density.diagnosis import Diagnosis
from harness.checks.density.gaps import Bridge
from harness.checks.density.proof import Mismatch
from harness.core.errors import joined, listing


def mismatch(variables: list[str], diagnosis: Diagnosis, bridge: Bridge, gap: float | None) -> str:
    names, ours, theirs = listing(variables, 6), bridge.source.side.name, bridge.target.side.name
    match diagnosis.kind:
        case "support":
            return f"The supports differ: {ours} allows values of {names} that {theirs} rules out."
        case "constraint":
            return (
                f"In {theirs}, {names} obeys a constraint, such as a fixed sum, that {ours} lacks."
            )
        case "jacobian":
            return (
                f"They put one prior density on different scales of {names}, "
                "so a Jacobian is missing."
            )
        case "formula":
            return (
                f"At the same parameters they give different values of {names}. Check its formula."
            )
    rows = listing(map(str, diagnosis.rows), 8)
    where = {
        "prior": "The priors differ",
        "likelihood": f"The likelihoods differ{rows and f', in data row {rows}'}",
    }.get(diagnosis.kind, "They differ")
    where = where.replace("row ", "rows ") if len(diagnosis.rows) > 1 else where
    return f"{where}: the log of their ratio changes by {gap:.2g}. Check the terms in {names}."


def lead(found: Mismatch, diagnosis: Diagnosis, listed: int) -> str:
    """For a mismatch that rests on a guess."""
    bridge = found.bridges[0]
    guessed = list(zip(bridge.source.names, bridge.target.names, strict=True))[listed:]
    places = dict.fromkeys(str(place) for each in diagnosis.places.values() for place in each)
    same = joined(f"{a} means the same in both" if a == b else f"{a} is {b}" for a, b in guessed)
    it = "it" if len(guessed) == 1 else "them"
    return f". They differ ({joined(places)}) if {same}. To be sure, list {it} under 'variables'"
