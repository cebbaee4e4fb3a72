"""The evidence as tidy tables."""

import numpy as np
import pandas as pd

from harness.judge.evidence import Evidence
from harness.judge.features import ASPECTS
from harness.records import Estimate, Gap, Pair, Verdict

MAX_KEY_SCALARS = 6


def parameter_table(evidence: Evidence) -> pd.DataFrame:
    """A row for each implementation or reference, and each scalar."""
    frames = []
    for name, summary in evidence.summaries.items():
        columns = {key: summary.get(key, np.nan) for key in Estimate.model_fields}
        columns["mean_reliable"] = summary.get("mean_reliable", True)
        frame = pd.DataFrame({"implementation": name, **_scalars(evidence), **columns})
        frames.append(
            frame[evidence.references[name].covers] if name in evidence.references else frame
        )
    return pd.concat(frames, ignore_index=True)


def pair_table(evidence: Evidence, tolerance: float) -> pd.DataFrame:
    """A row for each pair that was tested, and each scalar."""
    frames = []
    for (first, second), found in evidence.contrasts.items():
        z, bound = evidence.per_scalar(found.z), evidence.per_scalar(found.bound).max(axis=1)
        frame = pd.DataFrame(
            {
                "first": first,
                "second": second,
                **_scalars(evidence),
                **_gaps(evidence, first, second),
                **{f"z_{aspect.split()[0]}": z[:, at] for at, aspect in enumerate(ASPECTS)},
                "resolution": bound,
                "verdict": _verdicts(evidence, (first, second), np.abs(z).max(1), bound, tolerance),
            }
        )
        frames.append(frame[bound > 0])
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["first"])


def pair_records(evidence: Evidence, tolerance: float, key: list[int]) -> list[Pair]:
    records = []
    for (first, second), found in evidence.contrasts.items():
        scalars, aspect = evidence.subject(found.worst)
        z, bound = abs(found.z[found.worst]), found.bound.max()
        gaps = _gaps(evidence, first, second)
        verdict: Verdict = _verdicts(evidence, (first, second), z, bound, tolerance).item()
        records.append(
            Pair(
                first=first,
                second=second,
                verdict=verdict,
                worst=" and ".join(evidence.names[at] for at in scalars),
                aspect=aspect,
                z=z,
                resolution=bound,
                parameters={
                    evidence.names[at]: Gap(**{name: gap[at] for name, gap in gaps.items()})
                    for at in key
                },
            )
        )
    return records


def key_scalars(evidence: Evidence) -> list[int]:
    """The few to show: the worst that differs, then one from each variable, smallest first."""
    members: dict[str, list[int]] = {}
    for position, variable in enumerate(evidence.variables):
        members.setdefault(variable, []).append(position)
    z = np.zeros(len(evidence.names))
    for found in evidence.contrasts.values():
        z = np.maximum(z, np.abs(evidence.per_scalar(found.z)).max(axis=1))
    worst = [int(z.argmax())] if z.max() > evidence.threshold else []
    firsts = [positions[0] for positions in sorted(members.values(), key=len)]
    rest = range(len(z)) if len(z) <= MAX_KEY_SCALARS else ()
    return sorted(list(dict.fromkeys([*worst, *firsts, *rest]))[:MAX_KEY_SCALARS])


def _scalars(evidence: Evidence) -> dict[str, list[str]]:
    return {"variable": evidence.variables, "scalar": evidence.names, "label": evidence.labels}


def _gaps(evidence: Evidence, first: str, second: str) -> dict[str, np.ndarray]:
    a, b = evidence.summaries[first], evidence.summaries[second]
    with np.errstate(all="ignore"):
        difference = a["mean"] - b["mean"]
        shared = np.minimum(a["upper"], b["upper"]) - np.maximum(a["lower"], b["lower"])
        union = np.maximum(a["upper"], b["upper"]) - np.minimum(a["lower"], b["lower"])
        return {
            "difference_sd": difference / np.sqrt((a["sd"] ** 2 + b["sd"] ** 2) / 2),
            "difference_mcse": difference / np.hypot(a["mcse"], b["mcse"]),
            "overlap": np.where(union == 0, 1, np.maximum(shared, 0) / union),
        }


def _verdicts(
    evidence: Evidence, pair: tuple[str, str], z: np.ndarray, bound: np.ndarray, tolerance: float
) -> np.ndarray:
    trusted = not evidence.untrusted.keys() & {*pair}
    long_enough = trusted and not evidence.too_short.keys() & {*pair}
    outcomes = [trusted & (z > evidence.threshold), long_enough & (bound < tolerance)]
    return np.select(outcomes, ["differ", "agree"], "inconclusive")
