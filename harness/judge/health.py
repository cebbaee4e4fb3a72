"""Reasons why a fit's own chains keep it from a verdict."""

from math import ceil

import numpy as np

from harness.draws import Array, Draws
from harness.draws.diagnostics import MIN_LENGTH
from harness.judge.summary import Summary, least_ess

# Past these, Monte Carlo errors cannot be estimated well enough to call a difference real.
MAX_R_HAT = 1.05
MIN_ESS = 100
# Short of these, chains have had too little chance to show a problem, so cannot agree.
ESS_TO_AGREE = 400
LENGTH_TO_AGREE = 200


def why_untrusted(draws: Draws, summary: Summary, names: list[str], varies: Array) -> str | None:
    """`varies` marks the scalars that are far from constant in at least one of the fits."""
    if not summary["finite"].all():
        name = names[summary["finite"].argmin()]
        return f"{name} has NaN or infinite draws. Look for an overflow or an undefined value."
    if draws.length < MIN_LENGTH:
        return f"Its chains have only {draws.length} draws. Run them for at least 1,000."
    frozen = summary["still"] & (varies[:, None] | summary["still"].all(axis=0))
    if frozen.any():
        scalar, chain = np.argwhere(frozen)[0]
        return (
            f"Chain {chain + 1} is frozen: {names[scalar]} never moves. "
            "Check the starting values, the step size, and that it is being sampled."
        )
    if twins := _identical_chains(draws, summary):
        return f"Chains {twins[0]} and {twins[1]} are identical. Give each chain its own seed."
    starts = summary["starts_outside"]
    if starts.max() >= max(3, draws.chains / 2):
        return (
            f"Its chains begin far outside the posterior of {names[starts.argmax()]}. "
            "Drop the burn-in, or lengthen the warm-up."
        )
    r_hat = np.nan_to_num(summary["r_hat"], nan=1, posinf=np.inf)
    if r_hat.max() > MAX_R_HAT:
        return (
            f"Its chains have not converged: R-hat is {r_hat.max():.3g} for "
            f"{names[r_hat.argmax()]}. Run them much longer, or look for separate modes."
        )
    return _too_few(summary, names, MIN_ESS)


def why_too_short(draws: Draws, summary: Summary, names: list[str]) -> str | None:
    if draws.length < LENGTH_TO_AGREE:
        return f"Chains of {draws.length} draws are too short to tell. Run them for at least 1,000."
    return _too_few(summary, names, ESS_TO_AGREE)


def _too_few(summary: Summary, names: list[str], needed: int) -> str | None:
    ess = least_ess(summary)
    if ess.min() >= needed:
        return None
    return (
        f"Too few effective draws: {ess.min():.0f} for {names[ess.argmin()]}. "
        f"About {ceil(1000 / ess.min())} times as many iterations would settle it."
    )


def _identical_chains(draws: Draws, summary: Summary) -> tuple[int, int] | None:
    """Copies of one chain would pass for independent evidence."""
    moving = np.flatnonzero(summary["varies"])[:8]
    first_seen: dict[bytes, int] = {}
    for chain, values in enumerate(draws.take(moving).swapaxes(0, 1), start=1):
        if len(moving) and first_seen.setdefault(values.tobytes(), chain) != chain:
            return first_seen[values.tobytes()], chain
    return None
