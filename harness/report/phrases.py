"""What the page and the Markdown summary both say."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from harness.records import BASELINE, EXACT, Estimate, Implementation, Model
from harness.report import words
from harness.report.words import fixed

RESOLUTION = (
    "“Within … sd” is a verdict's resolution: the draws rule out any larger difference, "
    "in posterior standard deviations."
)
UNRELIABLE = "* The draws cannot estimate this mean. Read the median and the interval."


class Finding(NamedTuple):
    tone: str
    label: str
    text: str
    implementation: str = ""
    log: str | None = None


def findings(model: Model) -> Iterator[Finding]:
    """All that a reader must not miss, with the surprises first."""
    for name, each in sorted(model.implementations.items(), key=lambda item: item[1].as_expected):
        if tone(each) != "agree":
            log = each.log if each.verdict == "failed" else None
            yield Finding(tone(each), words.verdict_label(each), words.finding(each), name, log)
    yield from (Finding("inconclusive", "? not checked", why) for why in model.unsettled)
    yield from (Finding("note", "note", note) for note in model.notes)


def tone(each: Implementation) -> str:
    """The verdict, as good or bad news."""
    if each.expect == "differ" and each.verdict in ("agree", "differ"):
        return "expected" if each.as_expected else "differ"
    return each.verdict


def qualifiers(each: Implementation) -> list[str]:
    """What stands beside a verdict."""
    count = each.divergences
    parts = [
        f"within {rounded_up(each.resolution)} sd" if each.resolution is not None else "",
        f"⚠ {count:,} divergence{'s' * (count > 1)}" if count else "",
        "reused" if each.reused else "",
    ]
    return [part for part in parts if part]


def against(name: str) -> str:
    return f"Against the {name}." if name in (EXACT, BASELINE) else f"Against {name}."


def rounded_up(resolution: float | None) -> str:
    """A bound is never rounded down."""
    return words.MISSING if resolution is None else fixed(ceil(resolution * 100) / 100, 2)


def has_unreliable_mean(model: Model) -> bool:
    return any(not each.mean_reliable for row in model.parameters.values() for each in row.values())


def estimate_cells(estimates: dict[str, Estimate]) -> dict[str, dict[str, str]]:
    """One scalar's rows, the exact one first. Digits line up, unless a fit is far less precise."""
    usual, cells = words.decimals_for(estimates), {}
    for name, each in sorted(estimates.items(), key=lambda item: item[0] != EXACT):
        places = min(usual, words.decimals(each.mcse / 3)) if each.mcse else usual
        absent = "none" if name == EXACT else words.MISSING
        cells[name] = {
            "mean": absent if each.mean is None else fixed(each.mean, places),
            "mcse": words.rounded(each.mcse or None, 1),
            "sd": absent if each.sd is None else fixed(each.sd, places),
            "median": fixed(each.median, places),
            "ends": f"{fixed(each.lower, places)} to {fixed(each.upper, places)}",
        }
        cells[name]["mean"] += "" if each.mean_reliable else "*"
    return cells
