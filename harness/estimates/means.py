"""Which raw means the draws cannot estimate. These are marked, and neither pass nor fail."""

import numpy as np

from harness.checks.measurements import Measurements
from harness.core.draws import Array
from harness.core.errors import listing
from harness.verdict.ledger import EXACT

TAIL_DRIVEN = 3  # an sd this many times what the 95% interval implies comes from a far tail
ADVICE = "Read medians and intervals: the verdict does not rest on means."


def mark_means(draws: Measurements, agreeing: list[str]) -> list[str]:
    """Clear `mean_reliable` where the exact posterior shows the need, and tell the story."""
    fits = draws.summaries
    notes, heavy = [], np.zeros(len(draws.layout.names), bool)
    if EXACT in draws.references:
        exact = draws.estimates[EXACT]
        heavy = ~(exact.sd <= TAIL_DRIVEN * exact.width) & (exact.width > 0)
        for summary in fits.values():
            summary.mean_reliable &= ~heavy
        for group in heavy & np.isfinite(exact.mean), heavy & ~np.isfinite(exact.mean):
            if group.any():
                notes.append(_story(draws, np.flatnonzero(group).tolist(), agreeing))
    marked: Array = np.any([~s.mean_reliable & s.finite for s in fits.values()], axis=0)
    if names := [draws.layout.names[at] for at in np.flatnonzero(marked & ~heavy)]:
        notes.append(
            f"The draws of {listing(names, 6)} have tails too heavy to give a mean. {ADVICE}"
        )
    return notes


def _story(draws: Measurements, scalars: list[int], agreeing: list[str]) -> str:
    """Of scalars whose exact means are all missing or all tail-driven, with the first's figures."""
    at, exact = scalars[0], draws.estimates[EXACT]
    name, mean, sd = draws.layout.names[at], exact.mean[at], exact.sd[at]
    found = {each: draws.summaries[each] for each in agreeing}

    def span(key: str) -> str:
        ends = (
            f"{extreme(getattr(s, key)[at] for s in found.values()):.3g}" for extreme in (min, max)
        )
        return " to ".join(dict.fromkeys(ends))

    if np.isfinite(mean):
        exact_sd = f"sd {sd:.3g}" if np.isfinite(sd) else "no finite sd"
        story = [f"The mean of {name} ({mean:.4g}, {exact_sd}) hangs on a far tail."]
        if found:
            story.append(f"The engines give means of {span('mean')} and sds of {span('sd')}.")
        if wrong := [n for n, s in found.items() if abs(s.mean[at] - mean) > 3 * s.mcse[at]]:
            story.append(f"Those of {listing(wrong)} are wrong, by over 3 Monte Carlo errors.")
    else:
        story = [f"{name} has no finite mean."]
        if found:
            story.append(f"The engines give {span('mean')} all the same, which estimates nothing.")
    if others := [draws.layout.names[other] for other in scalars[1:]]:
        story.append(f"The tail also affects {listing(others, 6)}.")
    return " ".join([*story, ADVICE])
