"""Numbers and verdicts as a reader should see them, the same in every format."""

import re
from math import floor, log10

from harness.core.errors import listing
from harness.runs.records import Estimate, Implementation, Run

SYMBOLS = {"agree": "✓", "differ": "✗", "inconclusive": "?", "failed": "!"}
MISSING = "–"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey and XML forbids."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text)


def verdict_label(each: Implementation) -> str:
    """A symbol and a word, so that colour never carries a verdict alone."""
    if each.expect == "differ" and each.verdict == "differ":
        return "≠ differ, as expected"
    if each.expect == "differ" and each.verdict == "agree":
        return "✗ agree, unexpectedly"
    if each.accepted:
        return "≈ close, as expected" if each.verdict == "differ" else "· alone, as expected"
    return f"{SYMBOLS[each.verdict]} {each.verdict}"


def finding(each: Implementation) -> str:
    """Why the verdict is what it is, with the recorded reason for an expected difference."""
    if (
        each.expect == "agree"
        or each.verdict not in ("agree", "differ")
        or (each.expect, each.verdict) == ("close", "agree")
    ):
        return each.reason + by_variable(each)
    surprise = (
        "This was expected to differ"
        if each.expect == "differ"
        else "This is beyond the tolerance, and was expected to be close"
    )
    lead = "Known cause" if each.as_expected else surprise
    return f"{lead}: {each.because.rstrip('.') or 'no reason is recorded'}. {each.reason}"


def by_variable(each: Implementation) -> str:
    """Where an implementation differs in only some of its variables."""
    groups = {
        f"{SYMBOLS[verdict]} {verdict}": [n for n, v in each.variables.items() if v == verdict]
        for verdict in ("differ", "inconclusive", "agree")
    }
    parts = [f"{label}: {listing(names, 8)}" for label, names in groups.items() if names]
    return f" By variable, {'; '.join(parts)}." if len(parts) > 1 else ""


def headline(run: Run) -> str:
    everyone = [each for model in run.models.values() for each in model.implementations.values()]
    labels = [verdict_label(each)[2:] for each in everyone]
    counts = "; ".join(f"{labels.count(label)} {label}" for label in dict.fromkeys(labels))
    if any(model.unsettled for model in run.models.values()):
        counts = f"{counts}; a requested check was not made".removeprefix("; ")
    lead = {0: "Everything is as expected", 1: "Something differs", 3: "Not settled"}
    return f"{lead[run.exit_status]} ({counts})."


def decimals(error: float | None) -> int:
    """The decimal place of an error's first digit: later ones are noise."""
    return -floor(log10(error)) if error else 4


def decimals_for(estimates: dict[str, Estimate]) -> int:
    """One number of places for a scalar's rows, so that digits line up."""
    errors = sorted(each.mcse for each in estimates.values() if each.mcse and each.mean_reliable)
    widths = [e.upper - e.lower for e in estimates.values() if e.upper and e.lower is not None]
    return decimals(errors[len(errors) // 2] if errors else min(widths, default=0) / 100)


def fixed(value: float | None, places: int) -> str:
    if value is None or value != value:
        return MISSING
    if places > 8 or abs(value) >= 1e9:
        digits = floor(log10(abs(value))) + places if value and abs(value) < float("inf") else 0
        return f"{value:.{min(max(digits, 1), 14)}e}"
    return f"{round(value, places) + 0:,.{max(places, 0)}f}"


def rounded(value: float | None, digits: int = 2) -> str:
    """To a few significant digits, for counts and times."""
    return fixed(value, decimals(abs(value)) + digits - 1 if value else 0)
