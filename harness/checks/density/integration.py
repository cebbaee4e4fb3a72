"""Sum or integrate out coordinates that are independent of each other given the rest.

Each has its own one-dimensional integral, and those that share no term share evaluations.
SciPy's adaptive rules would take five times as many, so the rule here is the trapezoid on a sinh
scale, recentred on each integrand until it agrees with itself at twice the step.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, logsumexp

from harness.checks.density.side import Side, Unable
from harness.checks.density.sparsity import colours_of, in_batches, pattern_of
from harness.core.draws import Array

# From values shaped (point, node, coordinate) at these points, to each one's own log density.
Integrand = Callable[[Array, Array], Array]

ACCURATE = 1e-8
NEGLIGIBLE = 36  # below an integrand's peak, in its log
REACH = 4.8  # on the sinh scale, which is 60 of the integrand's widths
SPACINGS = (0.8, 0.8, 0.15, 0.15, 0.075, 0.0375)  # of successive rounds
BISECTIONS = 42
SATURATED = 25  # on a stretched scale, where rounding can look like the end of a support
MAX_COUNT = 4096  # values of a discrete coordinate
MAX_WORK = 2e7  # for one point


class Integral:
    def __init__(self, side: Side, hidden: Array, terms: Array, bases: Array) -> None:
        """`terms` is a mask, and `bases` are points at which the density is finite."""
        self._side, self._columns, self._terms = side, np.flatnonzero(hidden), terms
        self._discrete = side.discrete[self._columns]
        names = ", ".join(side.owners_of(hidden))
        if len(self._columns) * side.size > MAX_WORK:
            raise Unable(f"{side.name} has too many unlisted parameters ({names}) to integrate out")
        found = [pattern_of(side.terms, b, side.shaken(b), self._columns) for b in bases]
        self._pattern = sparse.csc_array(sum(found[1:], found[0]).multiply(terms[:, None]))
        self._pattern.eliminate_zeros()
        self._colours = colours_of(self._pattern)
        self._entangled = Unable(
            f"the unlisted parameters of {side.name} ({names}) depend on each other, "
            "so they cannot be integrated out one by one"
        )
        if not all(map(self._separates, bases)):
            raise self._entangled
        if 100 * (self._colours.max() + 1) * (side.size + len(terms)) > MAX_WORK:
            raise Unable(f"{side.name} has too many unlisted parameters ({names}) to integrate out")

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The log of the integral at each point, and a bound on its error."""
        points, total, error = points.copy(), np.zeros(len(points)), np.zeros(len(points))
        integrate = partial(
            _integrate, stretched=self._side.stretched[self._columns[~self._discrete]]
        )
        for kind, rule in (self._discrete, self._sum), (~self._discrete, integrate):
            if kind.any():

                def integrand(at: Array, values: Array, kind: Array = kind) -> Array:
                    return self._own_terms(points[at], values, kind)

                best, above_peak, errors = rule(integrand, points[:, self._columns[kind]])
                points[:, self._columns[kind]] = best
                total, error = total + above_peak.sum(axis=1), error + errors.sum(axis=1)
        joint = self._side.total(points, self._terms)
        return np.where(joint == -np.inf, joint, joint + total), error

    def _own_terms(self, points: Array, values: Array, which: Array) -> Array:
        """For each coordinate in `which`, the sum of the terms that it moves."""
        columns, (terms, owners) = self._columns[which], self._pattern[:, which].nonzero()
        colours = np.unique(self._colours[which], return_inverse=True)[1]
        bystanders = np.tile(self._terms, (colours.max() + 1, 1))
        bystanders[colours[owners], terms] = False
        entries = np.ones(len(terms)), (np.arange(len(terms)), owners)
        gather = sparse.csr_array(entries, (len(terms), len(columns)))
        flat, usual = values.reshape(-1, len(columns)), self._side.terms(points)
        found = np.empty_like(flat)
        for batch in in_batches(len(flat), len(bystanders) * (self._side.size + len(self._terms))):
            rows = np.arange(batch.start, batch.stop) // values.shape[1]
            moved = np.repeat(points[rows, None], len(bystanders), axis=1)
            moved[:, colours, columns] = flat[batch]
            each = self._side.terms(moved.reshape(-1, self._side.size)).reshape(
                len(rows), *bystanders.shape
            )
            change = np.abs(each - usual[rows, None])[:, bystanders]
            if ((change > 0) & (change < np.inf)).any():
                raise self._entangled
            found[batch] = each[:, colours[owners], terms] @ gather
        return np.where(found < np.inf, found, -np.inf).reshape(values.shape)

    def _separates(self, base: Array) -> bool:
        """Whether moving them all changes the density by the sum of moving each alone."""
        everything, moved = np.ones(len(self._columns), bool), base.copy()
        for shaken in (*self._side.shaken(base), self._side.nudged(base, -0.5)):
            values = np.stack([base, shaken])[:, self._columns]
            before, after = self._own_terms(base[None], values[None], everything)[0]
            possible = np.isfinite(after)
            moved[self._columns] = np.where(possible, values[1], values[0])
            totals = self._side.total(np.stack([base, moved]), self._terms)
            expected = totals[0] + (after - before)[possible].sum()
            size = np.abs(totals).max() + np.abs(before).sum()
            if not (np.isfinite(size) and abs(totals[1] - expected) <= 1e-9 + 1e-11 * size):
                return False
        return True

    def _sum(self, integrand: Integrand, start: Array) -> tuple[Array, Array, Array]:
        """Over each discrete coordinate's range, or a window that grows until its ends vanish."""
        lowest, highest = self._side.outline.limits[:, self._columns[self._discrete]]
        best, above_peak, error = start.copy(), np.zeros_like(start), np.zeros_like(start)
        at, count = np.arange(len(start)), int(min((highest - lowest).max() + 1, MAX_COUNT))
        count = count if count < MAX_COUNT else 64
        while len(at):
            first = np.maximum(np.minimum(best[at] - count // 2, highest + 1 - count), lowest)
            values = first[:, None] + np.arange(count)[:, None]
            logs = np.where(values <= highest, integrand(at, np.minimum(values, highest)), -np.inf)
            peak = logs.max(axis=1)
            best[at] = np.where(peak > -np.inf, _at_peak(values, logs), best[at])
            above_peak[at] = logsumexp(logs, axis=1) - peak
            ends = np.where(
                [first > lowest, values[:, -1] < highest], logs[:, [0, -1]].swapaxes(0, 1), -np.inf
            )
            unseen = (peak == -np.inf) & (count < highest - lowest)
            error[at] = np.where(
                unseen, np.inf, count * np.nan_to_num(np.exp(ends.max(axis=0) - peak))
            )
            at, count = at[(error[at] > 1e-12).any(axis=1) & (count < MAX_COUNT // 4)], 4 * count
        return best, above_peak, error


def _integrate(integrand: Integrand, start: Array, stretched: Array) -> tuple[Array, Array, Array]:
    """Each integrand's peak, the log of its integral less that of its peak, and the error."""
    lower, upper = _support(integrand, start, stretched)
    centre = np.where(np.isfinite(lower) | np.isfinite(upper), 0, start)
    width, error = np.ones_like(start), np.full_like(start, np.inf)
    best, above_peak, at = start.copy(), np.zeros_like(start), np.arange(len(start))
    for spacing in SPACINGS:
        nodes = np.linspace(-REACH, REACH, 2 * round(REACH / spacing) + 1)[:, None]
        opened = centre[at, None] + width[at, None] * np.sinh(nodes)
        strides = spacing * width[at, None] * np.cosh(nodes)
        values, slope = _closed(opened, lower[at, None], upper[at, None])
        logs = integrand(at, values)
        weights = logs + slope + np.log(strides)
        total = logsumexp(weights, axis=1)
        best[at], above_peak[at] = _at_peak(values, weights), total - _at_peak(logs, weights)
        shares = np.nan_to_num(np.exp(weights - total[:, None]))
        error[at] = _error(shares, logs > -np.inf)
        centre[at] = (shares * opened).sum(axis=1)
        spread = np.sqrt((shares * (opened - centre[at, None]) ** 2).sum(axis=1))
        width[at] = np.maximum(spread, _at_peak(strides, weights) / 4)
        if spacing < SPACINGS[0]:
            at = at[(error[at].sum(axis=1) > ACCURATE) & np.isfinite(total).all(axis=1)]
        if not len(at):
            break
    return best, above_peak, error


def _error(shares: Array, finite: Array) -> Array:
    """Infinite unless the integrand has faded out by the last nodes at which it is finite."""
    halves = np.abs(1 - 2 * shares[:, ::2].sum(axis=1))
    quarters = np.abs(1 - 4 * shares[:, ::4].sum(axis=1))
    # The error squares as the step halves, if the integrand is smooth enough to have done so once.
    error = np.where(halves < 1e-2 * quarters, halves**1.5, halves)
    rim = _at_peak(shares, finite) + _at_peak(shares[:, ::-1], finite[:, ::-1])
    return np.where((error < 0.01) & (rim < 1e-7), error + 10 * rim, np.inf)


def _support(integrand: Integrand, start: Array, stretched: Array) -> tuple[Array, Array]:
    """Where an integrand stops dead with mass to spare, as at a censoring time."""
    steps = 4.0 ** np.arange(-1, 4)
    values = start[:, None] + np.concatenate([-steps[::-1], [0], steps])[:, None]
    logs = integrand(np.arange(len(start)), values)
    floor, ends = logs.max(axis=1) - NEGLIGIBLE, []
    for sign in (-1, 1):
        inward, heights = values[:, ::-sign], logs[:, ::-sign]
        finite = heights > -np.inf
        inside, outside = _at_peak(inward, finite), _at_peak(np.roll(inward, 1, axis=1), finite)
        cliff = ~finite[:, 0] & (_at_peak(heights, finite) > floor)
        for _ in range(BISECTIONS):
            if not len(rows := np.flatnonzero(cliff.any(axis=1))):
                break
            middle = np.where(cliff, (inside + outside) / 2, inside)[rows]
            found = integrand(rows, middle[:, None])[:, 0]
            inside[rows] = np.where(found > -np.inf, middle, inside[rows])
            outside[rows] = np.where(found > -np.inf, outside[rows], middle)
            cliff[rows] &= (found == -np.inf) | (found > floor[rows])
        cliff &= ~stretched | (np.abs(inside) < SATURATED)
        ends.append(np.where(cliff, inside, sign * np.inf))
    return ends[0], ends[1]


def _closed(opened: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """From the real line to the support, with the log of the slope."""
    low, high = np.isfinite(lower), np.isfinite(upper)
    ways = [low & high, low, high]
    span = upper - lower
    values = [lower + span * expit(opened), lower + np.exp(opened), upper - np.exp(opened)]
    slopes = [np.log(span) + log_expit(opened) + log_expit(-opened), opened, opened]
    return np.select(ways, values, opened), np.select(ways, slopes, 0)


def _at_peak(values: Array, logs: Array) -> Array:
    peak = logs.argmax(axis=1)[:, None]
    return np.take_along_axis(np.broadcast_to(values, logs.shape), peak, axis=1)[:, 0]
