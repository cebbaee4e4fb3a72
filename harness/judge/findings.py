"""Evidence in plain sentences: who differs from whom, in what, by how much, and what to do."""

from collections.abc import Collection, Sequence
from math import ceil, floor, log10

import numpy as np

from harness.draws import Array
from harness.errors import listing
from harness.judge.evidence import Evidence
from harness.judge.features import ASPECTS
from harness.judge.summary import Summary
from harness.records import BASELINE, EXACT, DensityPair

Mismatches = dict[str, DensityPair]  # by the other implementation's name


def mismatches(densities: Sequence[DensityPair], name: str, others: Collection[str]) -> Mismatches:
    return {
        other: pair
        for pair in densities
        for one, other in ((pair.first, pair.second), (pair.second, pair.first))
        if pair.result == "mismatch" and one == name and other in others
    }


def differs(
    evidence: Evidence, name: str, rivals: list[str], densities: Mismatches, *, alone: bool
) -> str:
    sentences = []
    if rivals:
        sentences.append(
            f"Its draws differ from {_names(rivals)}: {_gap(evidence, name, rivals[0])}."
        )
    if densities:
        sentences.append(density_differs(densities))
    elif rivals == [BASELINE]:
        sentences.append("If the change is intended, record a new baseline.")
    else:
        sentences.append("Check its priors, parameterisation, indexing and sampler.")
    if not alone:
        sentences.append(
            "No implementation is in the clear, so the fault may be on either side."
            if {*rivals, *densities} - {BASELINE}
            else "All implementations have moved."
        )
    return " ".join(sentences)


def density_differs(densities: Mismatches) -> str:
    pair = next(iter(densities.values()))
    size = f" {pair.detail}" if pair.detail else f" The gap varies by {pair.gap:.2g}."
    terms = f" Check the terms in {listing(pair.variables)}." if pair.variables else ""
    return f"Its log density does not match that of {_names(list(densities))}.{size}{terms}"


def agrees(references: list[str], peers: list[str], resolution: float) -> str:
    """Where there is a reference, the resolution is against it and not against the peers."""
    bound = ceil(resolution * 100) / 100
    within = f"Agrees with {_names(references or peers)}, to within {bound:.2f} sd."
    return f"{within} No difference from {_names(peers)}." if references and peers else within


def imprecise(evidence: Evidence, test: int, resolution: float, tolerance: float) -> str:
    scalars, aspect = evidence.subject(test)
    return (
        f"No difference was found, but one of {resolution:.2f} sd in the {aspect} of "
        f"{' and '.join(evidence.names[at] for at in scalars)} cannot be ruled out (the tolerance "
        f"is {tolerance:g}). About {ceil(2 * (resolution / tolerance) ** 2)} times as many draws "
        "would settle it."
    )


def width(summary: Summary) -> Array:
    """The sd of a normal with the same 95% interval, which exists whatever the tails."""
    return np.asarray((summary["upper"] - summary["lower"]) / 3.92)


def _gap(evidence: Evidence, name: str, rival: str) -> str:
    """The clearest difference, in the scalar's own units, and how many more there are."""
    found = evidence.between(name, rival)
    ours, theirs = evidence.summaries[name], evidence.summaries[rival]
    z = np.abs(evidence.per_scalar(found.z))
    differing = np.flatnonzero(z.max(axis=1) > evidence.threshold)
    if not len(differing):
        first, second = (evidence.names[at] for at in evidence.subject(found.worst)[0])
        own, other = (_correlation(evidence, side, found.worst) for side in (name, rival))
        return f"the rank correlation of {first} and {second} is {own:.2f} against {other:.2f}"
    scale = np.where(width(theirs) > 0, width(theirs), np.fmax(theirs["sd"], 1e-300))
    shifts = np.abs([ours[key] - theirs[key] for key in ("lower", "median", "upper")]).max(axis=0)
    at = differing[(shifts[differing] / scale[differing]).argmax()]
    aspect = ASPECTS[0 if z[at, 0] > max(evidence.threshold, z[at].max() / 2) else z[at].argmax()]
    subject = evidence.names[at] + (f" ({evidence.labels[at]})" if evidence.labels[at] else "")
    if aspect == "location":
        usable = all(
            np.isfinite(s["mean"][at]) and s["sd"][at] < 2 * scale[at] for s in (ours, theirs)
        )
        key = "mean" if usable else "median"
        own, other = ours[key][at], theirs[key][at]
        text = f"the {key} of {subject} is {_shown(own, own - other)} against "
        text += _shown(other, own - other)
        if theirs["upper"][at] > theirs["lower"][at]:
            side = "higher" if own > other else "lower"
            text += f", {_shown(abs(own - other) / scale[at])} sd {side}"
    else:
        own_ends, other_ends = (
            " to ".join(_shown(s[end][at], shifts[at]) for end in ("lower", "upper"))
            for s in (ours, theirs)
        )
        text = f"the {aspect} of {subject}, whose 95% interval is {own_ends} against {other_ends}"
    if len(differing) > 1:
        variables = dict.fromkeys(evidence.variables[each] for each in differing)
        text += f"; {len(differing):,} of {len(z):,} scalars differ, in {listing(variables, 6)}"
    return text


def _correlation(evidence: Evidence, name: str, test: int) -> float:
    first = test - test % 2
    apart, together = evidence.features[name].mean[first : first + 2]
    return float((together - apart) / max(together + apart, 1e-300))


def _shown(value: float, difference: float | None = None) -> str:
    """With digits enough to show two of the difference."""
    difference = value if difference is None else difference
    if not (value and difference and np.isfinite(value / difference)):
        return f"{value:.4g}"
    digits = floor(log10(abs(value))) - floor(log10(abs(difference))) + 2
    return f"{float(f'{value:.{min(max(digits, 2), 12)}g}'):.12g}"


def _names(names: list[str]) -> str:
    shown = [f"the {name}" if name in (EXACT, BASELINE) else name for name in names]
    *most, last = shown if len(shown) <= 4 else [*shown[:3], f"{len(shown) - 3} others"]
    return f"{', '.join(most)} and {last}" if most else last
