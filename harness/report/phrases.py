"""What the page and the Markdown summary both say."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.core.errors import listing
from harness.report import words
from harness.report.words import fixed
from harness.runs.records import Estimate, Implementation, Model
from harness.verdict import reasons
from harness.verdict.ledger import BASELINE, EXACT

RESOLUTION = (
    "“Within … sd” is a verdict's resolution: the draws rule out any larger difference, "
    "in posterior standard deviations. “On …” lists the evidence that it rests on: an exact "
    "posterior, a baseline, log densities, or other implementations' draws."
)
UNRELIABLE = "* The draws cannot estimate this mean. Read the median and the interval."


class Remark(NamedTuple):
    tone: str
    label: str
    text: str
    implementation: str = ""
    log: str | None = None


def remarks(model: Model) -> Iterator[Remark]:
    """All that a reader must not miss, with the surprises first."""
    for name, each in sorted(model.implementations.items(), key=lambda item: item[1].as_expected):
        if tone(each) != "agree":
            log = each.log if each.verdict == "failed" else None
            yield Remark(tone(each), words.verdict_label(each), words.finding(each), name, log)
    told = [each.reason for each in model.implementations.values()]
    for why in model.unsettled:
        if not any(reason.startswith(why.rstrip(".")) for reason in told):
            yield Remark("inconclusive", "? not checked", why)
    omissions = (text for each in model.implementations.values() for text in each.left_out)
    yield from (Remark("note", "left out", text) for text in dict.fromkeys(omissions))
    for name, each in model.implementations.items():
        if lines := [str(rewrite.line) for rewrite in each.rewrites]:
            where = f"line{'s' * (len(lines) > 1)} {listing(lines, 8)} of {each.rewrites[0].file}"
            text = f"The engine was given {where} in its own syntax. See the report's sources."
            yield Remark("note", "translated", text, name)
    yield from (Remark("note", "note", note) for note in model.notes)


def tone(each: Implementation) -> str:
    """The verdict, as good or bad news."""
    if each.expect == "differ" and each.verdict in ("agree", "differ"):
        return "expected" if each.as_expected else "differ"
    return "expected" if each.accepted else each.verdict


def qualifiers(each: Implementation) -> list[str]:
    """What stands beside a verdict."""
    count = each.divergences
    parts = [
        f"within {rounded_up(each.resolution)} sd" if each.resolution is not None else "",
        f"on {', '.join(each.evidence)}" if each.evidence else "",
        f"⚠ {count:,} divergence{'s' * (count > 1)}" if count else "",
        "reused" if each.reused else "",
    ]
    return [part for part in parts if part]


def against(name: str) -> str:
    return f"Against the {name}." if name in (EXACT, BASELINE) else f"Against {name}."


def rounded_up(resolution: float | None) -> str:
    return words.MISSING if resolution is None else reasons.rounded_up(resolution)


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
