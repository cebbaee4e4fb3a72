"""Mass far out on one side only: a second mode, a heavy tail, or an event that is rare.

Averages barely notice it. So count one fit's draws beyond the other's extremes. If the two are
alike, the visits beyond any cut divide between them as their effective sizes do.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from harness.checks.battery import needless, sides_taken
from harness.checks.measurements import SHARES, Measurements
from harness.checks.phrasing import shown
from harness.checks.protocol import Check, Material, pairs
from harness.core.contrast import CERTAIN, threshold
from harness.core.diagnostics import ess, split
from harness.core.draws import Array
from harness.core.features import edges_of
from harness.verdict.ledger import Finding, Owed

SIGNS = np.array([-1, -1, 1, 1])  # the side of each of a summary's extremes


@dataclass(frozen=True)
class Shares:
    beyond: Array  # of one fit's draws, shaped (scalar, owner of the cut, cut)


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    draws = material.draws
    names, layout = draws.trusted, draws.layout
    tests = len(SIGNS) * len(layout.names) * len(owed)  # one-sided, in each direction
    limit = threshold(tests, SHARES["tails"] * material.scope.false_alarms)
    cuts = np.stack([_cuts(draws, name) for name in names], axis=1) if names else np.empty(0)

    @cache
    def shares(name: str) -> Array:
        def count(scalars: Array, block: Array) -> Shares:
            flat = block.reshape(len(block), 1, -1)
            own = cuts[scalars][..., None]
            sides = [
                (flat < own[:, :, at]) if sign < 0 else (flat > own[:, :, at])
                for at, sign in enumerate(SIGNS)
            ]
            return Shares(np.stack([each.sum(axis=2) for each in sides], axis=2) / flat.shape[2])

        return layout.by_blocks(name, count).beyond

    @cache
    def excess(name: str, other: str) -> Array:
        """The z of one fit's visits beyond each of the other's cuts."""
        owner = names.index(other)
        found = [shares(each)[:, owner] for each in (name, other)]
        sizes = [_sizes(draws, each) for each in (name, other)]
        z = _z(*found, *sizes) * (layout.has(name) & layout.has(other))[:, None]
        for scalar, cut in np.argwhere(z > limit):  # a long stay far out is still one visit
            block = layout.take(name, np.array([scalar]))
            visits = ess(split(SIGNS[cut] * (block - cuts[scalar, owner, cut]) > 0))
            at = np.s_[scalar, cut]
            z[at] = _z(
                found[0][at], found[1][at], np.minimum(visits, sizes[0][scalar]), sizes[1][scalar]
            )[0]
        return z

    for one in owed:
        if finding := needless(one, draws):
            yield finding
            continue
        far, near = max((one.subjects, one.subjects[::-1]), key=lambda pair: excess(*pair).max())
        z = excess(far, near)
        if z.max() <= limit:
            yield one.found("passed")
            continue
        scalar, cut = np.unravel_index(z.argmax(), z.shape)
        owner, same_side = names.index(near), np.equal(SIGNS, SIGNS[cut])
        own, other = (f"{shares(each)[scalar, owner, cut]:.2%}" for each in one.subjects)
        where = f"{'above' if SIGNS[cut] > 0 else 'below'} {shown(cuts[scalar, owner, cut]):.12}"
        text = (
            f"the far tail of {layout.title(int(scalar))}, with {{}} of draws {where} against {{}}."
        )

        def distance(
            side: str, third: str, at: tuple[np.intp, Array] = (scalar, same_side)
        ) -> float:
            return float(max(excess(side, third)[at].max(), excess(third, side)[at].max()))

        yield one.found(
            "differs",
            text.replace("{}", own, 1).replace("{}", other, 1),
            converse=text.replace("{}", other, 1).replace("{}", own, 1),
            at_fault=list(dict.fromkeys(layout.variables[at] for at in np.nonzero(z > limit)[0])),
            resolution=draws.between(far, near).bound.max(),
            sides=sides_taken(one.subjects, names, distance, limit),
        )


def _cuts(draws: Measurements, name: str) -> Array:
    """Just outside its extremes, so that rounding takes no tied draw past one."""
    edges = edges_of(draws.summaries[name].extremes, draws.roundings.values())
    return edges[:, [0, 2, 5, 7]]


def _sizes(draws: Measurements, name: str) -> Array:
    """A constant is credited with no more effective draws than the fit's slowest scalar."""
    fit, least = draws.layout.fits[name], draws.summaries[name].least_ess
    return np.minimum(np.where(least < np.inf, least, least.min()), fit.chains * fit.length)[
        :, None
    ]


def _z(share: Array, other_share: Array, size: Array, other_size: Array) -> Array:
    from scipy.special import betainc, ndtri

    chance = betainc(share * size + 1e-9, other_share * other_size + 1, size / (size + other_size))
    return np.asarray(np.clip(-ndtri(chance), 0, CERTAIN))


CHECK = Check("tails", "draws", pairs, _make)
