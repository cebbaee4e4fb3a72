"""The measurements as tidy tables and records."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.checks.measurements import Measurements
from harness.core.draws import Array
from harness.core.features import ASPECTS
from harness.runs.records import Estimate, Gap, Pair
from harness.verdict.ledger import Finding, Verdict

MAX_KEY_SCALARS = 6


def parameter_table(draws: Measurements) -> pd.DataFrame:
    """A row for each implementation or reference, and each scalar that it has."""
    frames = []
    for name, estimates in draws.estimates.items():
        columns = {key: getattr(estimates, key, np.nan) for key in Estimate.model_fields}
        columns["mean_reliable"] = getattr(estimates, "mean_reliable", True)
        has = draws.references[name].covers if name in draws.references else draws.layout.has(name)
        frames.append(pd.DataFrame({"implementation": name, **_scalars(draws), **columns})[has])
    return pd.concat(frames, ignore_index=True)


def pair_table(draws: Measurements, tolerance: float) -> pd.DataFrame:
    """A row for each pair that was tested, and each scalar."""
    frames = []
    for pair, found in draws.contrasts.items():
        bound = found.bound.max(axis=1)
        trusted = not draws.untrusted.keys() & {*pair}
        long_enough = trusted and not draws.too_short.keys() & {*pair}
        outcomes = [
            trusted & (np.abs(found.z).max(axis=1) > draws.threshold),
            long_enough & (bound < tolerance),
        ]
        frame = pd.DataFrame(
            {
                "first": pair[0],
                "second": pair[1],
                **_scalars(draws),
                **_gaps(draws, *pair),
                **{f"z_{aspect.split()[0]}": found.z[:, at] for at, aspect in enumerate(ASPECTS)},
                "resolution": bound,
                "verdict": np.select(outcomes, ["differ", "agree"], "inconclusive"),
            }
        )
        frames.append(frame[bound > 0])
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["first"])


def pair_records(draws: Measurements, ledger: Sequence[Finding], key: list[int]) -> list[Pair]:
    """Each has the verdict of all the checks on that pair's draws, and the marginals' figures."""
    outcomes: dict[tuple[str, ...], set[str]] = {}
    for finding in ledger:
        if finding.evidence != "density":
            outcomes.setdefault(finding.subjects, set()).add(finding.outcome)
    records = []
    for (first, second), found in draws.contrasts.items():
        seen = outcomes.get((first, second), set())
        if not (seen - {"not applicable"} and found.bound.any()):
            continue
        verdict: Verdict = (
            "differ" if "differs" in seen else "inconclusive" if "undecided" in seen else "agree"
        )
        scalar, aspect = divmod(found.worst, len(ASPECTS))
        gaps = _gaps(draws, first, second)
        records.append(
            Pair(
                first=first,
                second=second,
                verdict=verdict,
                worst=draws.layout.names[scalar],
                aspect=ASPECTS[aspect],
                z=abs(found.z[scalar, aspect]),
                resolution=found.bound.max(),
                parameters={
                    draws.layout.names[at]: Gap(**{name: gap[at] for name, gap in gaps.items()})
                    for at in key
                },
            )
        )
    return records


def key_scalars(draws: Measurements) -> list[int]:
    """The few to show: the worst that differs, then one from each variable, smallest first."""
    z = np.zeros(len(draws.layout.names))
    for found in draws.contrasts.values():
        z = np.maximum(z, np.abs(found.z).max(axis=1))
    worst = [int(z.argmax())] if z.max() > draws.threshold else []
    firsts = [int(positions[0]) for positions in sorted(draws.layout.members.values(), key=len)]
    rest = range(len(z)) if len(z) <= MAX_KEY_SCALARS else ()
    return sorted(list(dict.fromkeys([*worst, *firsts, *rest]))[:MAX_KEY_SCALARS])


def _scalars(draws: Measurements) -> dict[str, list[str]]:
    layout = draws.layout
    return {"variable": layout.variables, "scalar": layout.names, "label": layout.labels}


def _gaps(draws: Measurements, first: str, second: str) -> dict[str, Array]:
    a, b = draws.estimates[first], draws.estimates[second]
    with np.errstate(all="ignore"):
        difference = a.mean - b.mean
        shared = np.minimum(a.upper, b.upper) - np.maximum(a.lower, b.lower)
        union = np.maximum(a.upper, b.upper) - np.minimum(a.lower, b.lower)
        return {
            "difference_sd": difference / np.sqrt((a.sd**2 + b.sd**2) / 2),
            "difference_mcse": difference / np.hypot(a.mcse, b.mcse),
            "overlap": np.where(union == 0, 1, np.maximum(shared, 0) / union),
        }
