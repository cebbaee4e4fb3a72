"""Which raw means the draws cannot estimate. These are marked, and neither pass nor fail."""

import numpy as np

from harness.draws import Array
from harness.errors import listing
from harness.judge.evidence import Evidence
from harness.judge.findings import width
from harness.records import EXACT

TAIL_DRIVEN = 3  # an sd this many times what the 95% interval implies comes from a far tail
MAX_NOTES = 4


def mark_means(evidence: Evidence, agreeing: list[str]) -> list[str]:
    """Clear `mean_reliable` where the exact posterior shows the need, and tell the story."""
    fits = {n: s for n, s in evidence.summaries.items() if n not in evidence.references}
    notes, explained = [], np.zeros(len(evidence.names), bool)
    if EXACT in evidence.references:
        exact = evidence.summaries[EXACT]
        heavy = ~(exact["sd"] <= TAIL_DRIVEN * width(exact)) & (width(exact) > 0)
        explained = heavy & evidence.references[EXACT].covers
        for summary in fits.values():
            summary["mean_reliable"] &= ~explained
        notes = [_story(evidence, at, agreeing) for at in np.flatnonzero(explained)[:MAX_NOTES]]
        explained[np.flatnonzero(explained)[MAX_NOTES:]] = False
    marked: Array = np.any([~s["mean_reliable"] & s["finite"] for s in fits.values()], axis=0)
    if names := [evidence.names[at] for at in np.flatnonzero(marked & ~explained)]:
        notes.append(
            f"The draws of {listing(names, 6)} have tails too heavy to give a mean. "
            "The verdict does not rest on means; read the medians and intervals."
        )
    return notes


def _story(evidence: Evidence, at: int, agreeing: list[str]) -> str:
    name, exact = evidence.names[at], evidence.summaries[EXACT]
    mean, sd = exact["mean"][at], exact["sd"][at]
    found = {each: evidence.summaries[each] for each in agreeing}

    def span(key: str) -> str:
        ends = (f"{extreme(s[key][at] for s in found.values()):.3g}" for extreme in (min, max))
        return " to ".join(dict.fromkeys(ends))

    if not np.isfinite(mean):
        seen = f" The engines report {span('mean')} all the same, which estimates nothing."
        return f"{name} has no finite mean.{seen if found else ''} Read its median and interval."
    exact_sd = f"sd {sd:.3g}" if np.isfinite(sd) else "no finite sd"
    story = f"The mean of {name} ({mean:.4g}, {exact_sd}) hangs on a far tail that few draws reach."
    if found:
        story += f" The engines report means of {span('mean')} and sds of {span('sd')}."
    if wrong := [n for n, s in found.items() if abs(s["mean"][at] - mean) > 3 * s["mcse"][at]]:
        story += f" The mean is wrong, by over 3 Monte Carlo errors, in {listing(wrong)}."
    return f"{story} Read its median and interval."
