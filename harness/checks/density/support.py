"""Tell a real end of one side's support from a failure of arithmetic or of our solver."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.checks.density.gaps import Bridge, Readings
from harness.checks.density.survey import NEGLIGIBLE
from harness.checks.density.view import Located, Reach
from harness.core.draws import Array

LADDER = np.array([0, *4.0 ** np.arange(-18, 1)])  # shares of the way
BACK = 1e-3  # of the way to an edge, over which its approach is watched
CLIFF = 1e-3  # how well the densities must still agree at the brink


@dataclass(frozen=True)
class Edge:
    """Two points of the wider side."""

    inside: Array
    outside: Array


def real_edge(bridge: Bridge, anchor: Readings, suspect: Readings) -> Edge | None:
    """Walk from the anchor towards a point that the other side seems to exclude."""
    side, end = bridge.source.side, suspect.points[0]
    start = np.where(side.discrete, end, anchor.points[0])

    def along(shares: Array) -> Array:
        return np.asarray(start + np.outer(shares, end - start))

    if not np.array_equal(start, anchor.points[0]):
        stepped = bridge.read(start[None])
        if stepped.excluded[0] and stepped.reach[0] != Reach.LOST:
            possible = (
                stepped.reach[0] == Reach.OUTSIDE or (anchor.own - stepped.own)[0] < NEGLIGIBLE
            )
            return Edge(anchor.points[0], start) if possible else None
    test = _cliff if suspect.reach[0] == Reach.FOUND or len(bridge.orders) > 1 else _bound
    share = test(bridge, anchor, along)
    if share is None:
        return None
    inside, outside = along(np.array([share * (1 - BACK), min(share * (1 + BACK), 1)]))
    return Edge(inside, outside) if bridge.read(outside[None]).excluded[0] else None


def _bound(bridge: Bridge, anchor: Readings, along: Callable[[Array], Array]) -> float | None:
    """At a declared bound the narrower side's coordinates run away, and the wider's do not."""

    hint = anchor.images[0]

    def located(shares: Array, start: Array) -> Located:
        values = bridge.source.values(along(shares))
        return bridge.target.locate(values, np.tile(start, (len(shares), 1)))

    def inside(shares: Array) -> Array:
        return np.asarray(located(shares, hint).reach == Reach.FOUND)

    # Just short of a bound the arithmetic is sound, and no better start gets the solver past it.
    rough = _bracket(inside, LADDER, rounds=2)
    near = bridge.read(along(rough[:1] * (1 - BACK)))
    if not near.trusted[0] or located(rough[-1:], near.images[0]).reach[0] == Reach.FOUND:
        return None
    hint = near.images[0]
    share = float(_bracket(inside, rough, rounds=7)[0])
    approach = located(share * np.array([1 - 2 * BACK, 1 - BACK, 1]), hint)
    earlier, before, brink = approach.points[:, bridge.target.columns]
    runs_away = (np.abs(brink - before) > 1 + 5 * np.abs(before - earlier)).any()
    if not (share and runs_away and (approach.reach == Reach.FOUND).all()):
        return None
    # As 1 / x passes through 0, the far side is reached from the other end of the line.
    far_side = located(np.array([share * (1 + BACK)]), -anchor.images[0])
    return None if far_side.reach[0] == Reach.FOUND else share


def _cliff(bridge: Bridge, anchor: Readings, along: Callable[[Array], Array]) -> float | None:
    """Underflow loses digits before it loses all. A real truncation agrees up to its brink."""

    def inside(shares: Array) -> Array:
        readings = bridge.read(along(shares))
        if (anchor.own - readings.own[np.cumprod(readings.finite) > 0] > NEGLIGIBLE).any():
            return np.zeros(0, bool)
        return readings.finite

    if not (share := float(_bracket(inside, LADDER, rounds=5)[0])):
        return None
    brink = bridge.read(along(np.array([share])))
    return (
        share if abs(bridge.gaps(brink) - bridge.gaps(anchor))[0] + brink.error[0] < CLIFF else None
    )


def _bracket(inside: Callable[[Array], Array], shares: Array, rounds: int) -> Array:
    """Ever closer shares around the first that is outside, or zeros if `inside` gives nothing."""
    for _ in range(rounds):
        if not len(found := inside(shares[1:-1])):
            return shares * 0
        first_out = 1 + np.append(found, False).argmin()
        shares = np.linspace(shares[first_out - 1], shares[first_out], 9)
    return shares
