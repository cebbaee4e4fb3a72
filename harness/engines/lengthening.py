"""How long to sample: until the draws are precise enough for a verdict, and no longer.

Each fit is judged on its own draws alone. Stopping on agreement would bias the verdict.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from harness.core.diagnostics import diagnose
from harness.core.draws import Draws
from harness.core.limits import MAX_VALUES
from harness.engines.protocol import Lengths

# Two fits of 1,000 effective draws differ by 0.045 sd by chance. Allowing for the largest of many
# such differences, and for confidence in the bound, that is enough to rule out 0.3 sd.
TOLERANCE = 0.3
ESS = 1000
MAX_R_HAT = 1.01
MARGIN = 1.4  # aim past the target, so that one more round is usually the last
MAX_GROWTH = 20
DRAWS_PER_ESS = 8  # stored draws are thinned to this many times the target ESS


def target_ess(tolerance: float) -> float:
    """The ESS that can show agreement within this tolerance."""
    return ESS * max(1, TOLERANCE / tolerance) ** 2


def shortfall(draws: Draws, target_ess: float) -> float:
    """How many times longer the chains should be. At most 1 if precise, or if it cannot help."""
    worst = 0.0
    for block in map(draws.take, draws.batches(draws.size)):
        if not np.isfinite(block).all():
            return 0.0
        found = diagnose(block)
        least = np.min([found.ess_bulk, found.ess_tail, found.ess_spread], axis=0)
        ratios = np.fmax(target_ess / least, (found.r_hat - 1) / (MAX_R_HAT - 1))
        worst = max(worst, float(np.nan_to_num(ratios, posinf=1e6).max()))
    return worst


def lengthen(
    lengths: Lengths, shortfall: float, target_ess: float, scalars: int, affordable: float
) -> Lengths | None:
    """The next round, given that time allows `affordable` times the last. None if not worth it."""
    room = MAX_VALUES / 4 / (lengths.iterations * scalars)  # some engines thin only afterwards
    growth = min(MARGIN * shortfall, MAX_GROWTH, affordable, room)
    if growth < 1.2:
        return None
    iterations = ceil(lengths.draws * lengths.thin * growth)
    thin = ceil(iterations / max(DRAWS_PER_ESS * target_ess / lengths.chains, lengths.draws))
    warmup = min(max(lengths.warmup, iterations // 10), ceil(lengths.warmup * growth))
    return replace(lengths, warmup=warmup, draws=ceil(iterations / thin), thin=thin)
