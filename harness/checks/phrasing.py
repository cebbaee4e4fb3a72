"""Differences between draws in plain words: in what, by how much, and what to do."""

import json
from math import ceil, floor, log10

import numpy as np

from harness.checks.measurements import Measurements
from harness.core.errors import listing
from harness.core.features import ASPECTS


def marginal_gap(draws: Measurements, name: str, rival: str) -> str:
    """The clearest difference, in the scalar's own units, and how many more there are."""
    ours, theirs = draws.estimates[name], draws.estimates[rival]
    z = np.abs(draws.between(name, rival).z)
    differing = np.flatnonzero(z.max(axis=1) > draws.threshold)
    scale = np.where(theirs.width > 0, theirs.width, np.fmax(theirs.sd, 1e-300))
    ends = [ours.lower - theirs.lower, ours.median - theirs.median, ours.upper - theirs.upper]
    shifts = np.abs(ends).max(axis=0)
    with np.errstate(over="ignore"):
        at = differing[(shifts[differing] / scale[differing]).argmax()]
    aspect = ASPECTS[0 if z[at, 0] > max(draws.threshold, z[at].max() / 2) else z[at].argmax()]
    subject = draws.layout.title(at)
    if aspect == "location":
        usable = all(np.isfinite(s.mean[at]) and s.sd[at] < 2 * scale[at] for s in (ours, theirs))
        key = "mean" if usable else "median"
        own, other = (getattr(each, key)[at] for each in (ours, theirs))
        text = f"the {key} of {subject} is {shown(own, own - other)} against "
        text += shown(other, own - other)
        if theirs.width[at] > 0:
            text += (
                f", {shown(abs(own - other) / scale[at])} sd {'higher' if own > other else 'lower'}"
            )
    else:
        own_ends, other_ends = (
            f"{shown(s.lower[at], shifts[at])} to {shown(s.upper[at], shifts[at])}"
            for s in (ours, theirs)
        )
        text = f"the {aspect} of {subject}, whose 95% interval is {own_ends} against {other_ends}"
    if len(differing) > 1:
        variables = dict.fromkeys(draws.layout.variables[each] for each in differing)
        text += f"; {len(differing):,} of {len(z):,} scalars differ, in {listing(variables, 6)}"
    return text + "."


def imprecise(subject: str, resolution: float, tolerance: float) -> str:
    return (
        f"No difference was found, but one of {resolution:.2f} sd in the {subject} cannot be ruled "
        f"out (the tolerance is {tolerance:g}). About {ceil(2 * (resolution / tolerance) ** 2)} "
        "times as many draws would settle it."
    )


def relabelling_hint(group: list[str]) -> str:
    return (
        "Putting the components in another order would remove the difference. If their labels "
        f"mean nothing, as in a mixture, add exchangeable = [{json.dumps(group)}] to the model."
    )


def shown(value: float, difference: float | None = None) -> str:
    """With digits enough to show two of the difference."""
    difference = value if difference is None else difference
    if not (value and difference and np.isfinite(value / difference)):
        return f"{value:.4g}"
    digits = floor(log10(abs(value))) - floor(log10(abs(difference))) + 2
    return f"{float(f'{value:.{min(max(digits, 2), 15)}g}'):.15g}"
