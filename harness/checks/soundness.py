"""Reasons why a fit's own chains keep it from a verdict."""

from math import ceil

import numpy as np

from harness.core.diagnostics import MIN_LENGTH
from harness.core.draws import Array
from harness.core.layout import Layout
from harness.core.summary import Summary

# Past these, Monte Carlo errors cannot be estimated well enough to call a difference real.
MAX_R_HAT = 1.05
MIN_ESS = 100
# Short of these, chains have had too little chance to show a problem, so cannot agree.
ESS_TO_AGREE = 400
LENGTH_TO_AGREE = 200


def why_untrusted(layout: Layout, fit: str, summary: Summary, varies: Array) -> str | None:
    """`varies` marks the scalars that are far from constant in at least one of the fits."""
    draws, names = layout.fits[fit], layout.names
    if not summary.finite.all():
        name = names[summary.finite.argmin()]
        return f"{name} has NaN or infinite draws. Look for an overflow or an undefined value."
    if draws.length < MIN_LENGTH:
        return f"Its chains have only {draws.length} draws. Run them for at least 1,000."
    # A chain may well see no rare event, but a fit in which nothing ever moves is stuck.
    frozen = summary.still & (varies | summary.still.all())[:, None] & layout.has(fit)[:, None]
    if frozen.any():
        scalar, chain = np.argwhere(frozen)[0]
        return (
            f"Chain {chain + 1} is frozen: {names[scalar]} never moves. "
            "Check the starting values, the step size, and that it is being sampled."
        )
    if twins := _identical_chains(layout, fit, summary):
        return f"Chains {twins[0]} and {twins[1]} are identical. Give each chain its own seed."
    if summary.burn_in.any():
        scalar, chain = np.argwhere(summary.burn_in)[0]
        return (
            f"Chain {chain + 1} begins far outside the posterior of {names[scalar]}. "
            "Drop the burn-in, or lengthen the warm-up."
        )
    r_hat = np.nan_to_num(summary.r_hat, nan=1, posinf=np.inf)
    if r_hat.max() > MAX_R_HAT:
        return (
            f"Its chains have not converged: R-hat is {r_hat.max():.3g} for "
            f"{names[r_hat.argmax()]}. Run them much longer, or look for separate modes."
        )
    return _too_few(summary, names, MIN_ESS)


def why_too_short(layout: Layout, fit: str, summary: Summary) -> str | None:
    draws, names = layout.fits[fit], layout.names
    if draws.length < LENGTH_TO_AGREE:
        return f"Chains of {draws.length} draws are too short to tell. Run them for at least 1,000."
    return _too_few(summary, names, ESS_TO_AGREE)


def _too_few(summary: Summary, names: list[str], needed: int) -> str | None:
    ess = summary.least_ess
    if ess.min() >= needed:
        return None
    return (
        f"Too few effective draws: {ess.min():.0f} for {names[ess.argmin()]}. "
        f"About {ceil(1000 / ess.min())} times as many iterations would settle it."
    )


def _identical_chains(layout: Layout, fit: str, summary: Summary) -> tuple[int, int] | None:
    """Copies of one chain would pass for independent evidence."""
    moving = np.flatnonzero(summary.varies)[:8]
    first_seen: dict[bytes, int] = {}
    for chain, values in enumerate(layout.take(fit, moving).swapaxes(0, 1), start=1):
        if len(moving) and first_seen.setdefault(values.tobytes(), chain) != chain:
            return first_seen[values.tobytes()], chain
    return None
