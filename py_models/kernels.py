"""Metropolis-Hastings kernels shared by the Python samplers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, gammaln

from harness import Settings

Array = NDArray[Any]
Values = dict[str, Any]
LogTarget = Callable[[Array], Array]  # points (n, d) -> log densities (n,)

# The proposal mixes Student-t distributions at the mode: (weight, degrees of freedom, scale).
# The first fits the bulk. The second is wide enough to reach a tail or ridge that it misses.
MIXTURE = np.array([(0.88, 30.0, 1.05), (0.12, 3.0, 3.5)])
CACHE_CELLS = 2**15


def independence_sampler(
    log_target: LogTarget, start: Array, cost: int, settings: Settings, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Independence Metropolis-Hastings (Tierney 1994). Returns the draws and which were accepted.

    Proposals do not depend on the state, so they are all evaluated at once and only the
    accept-reject step is a loop. `cost` is the number of terms in one evaluation.
    """
    with np.errstate(all="ignore"):
        mode, root = laplace(log_target, start)
        points, log_proposal = _propose(1 + settings.warmup + settings.draws, len(mode), rng)
        points = mode + points @ root.T
        batches = np.array_split(points, 1 + len(points) * cost // CACHE_CELLS)
        log_weights = np.concatenate([log_target(batch) for batch in batches]) - log_proposal
    log_weights[np.isnan(log_weights)] = -np.inf
    hurdles = (log_weights + rng.standard_exponential(len(points))).tolist()
    visited, state, state_weight = [], 0, -np.inf
    for step, (weight, hurdle) in enumerate(zip(log_weights.tolist(), hurdles, strict=True)):
        if hurdle > state_weight:  # with probability min(1, exp(weight - state_weight))
            state, state_weight = step, weight
        visited.append(state)
    kept = np.array(visited[settings.warmup :])
    return points[kept[1:]], kept[1:] != kept[:-1]


def laplace(log_target: LogTarget, start: Array) -> tuple[Array, Array]:
    """The mode, and a square root of the inverse curvature there, by Newton's method.

    Each step takes its derivatives from one vectorised call, and its length from another.
    """
    mode, size = np.array(start, dtype=float), len(start)
    root = np.eye(size) / 100
    units = np.eye(size) / 10
    sums, differences = units[:, None] + units, units[:, None] - units
    stencil = np.stack([sums, -sums, differences, -differences]).reshape(-1, size)
    lengths = 2.0 ** -np.arange(-1, 10)[:, None]
    for _ in range(100):
        up, down, across, back = log_target(mode + stencil @ root.T).reshape(4, size, size)
        gradient = np.diag(up - down) / 0.4
        curvatures, axes = np.linalg.eigh((across + back - up - down) / 0.04)
        scales = 1 / np.sqrt(np.maximum(np.abs(curvatures), 1e-2))
        root, step = root @ axes * scales, gradient @ axes * scales
        if step @ step < 1e-2 and scales.max() < 10:
            break
        trials = mode + lengths * (root @ step)
        mode = trials[np.nanargmax(log_target(trials))]
    return mode, root


def _propose(count: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draws from the standardised mixture, and their log densities up to a constant."""
    weights, freedom, scales = MIXTURE.T
    part = (rng.random(count) > weights[0]).astype(int)
    stretch = scales[part] * np.sqrt(freedom[part] / rng.chisquare(freedom[part]))
    points = rng.standard_normal((count, size)) * stretch[:, None]
    squares = np.einsum("ij,ij->i", points, points)
    spreads = freedom * scales**2
    constants = np.log(weights / spreads ** (size / 2)) + gammaln((freedom + size) / 2)
    terms = (constants - gammaln(freedom / 2))[:, None]
    terms = terms - (freedom[:, None] + size) / 2 * np.log1p(squares / spreads[:, None])
    return points, np.logaddexp(*terms)


def log_rising(counts: Array) -> Callable[[Array], Array]:
    """The function x -> sum over `counts` of lgamma(x + count) - lgamma(x), up to a constant."""
    values, repeats = np.unique(counts[counts > 0], return_counts=True)

    def total(x: Array) -> Array:
        terms = gammaln(x[:, None] + values) - gammaln(x)[:, None]
        huge = x > 1e7  # where that difference loses its digits
        terms[huge] = gammaln(values) - betaln(x[huge, None], values)
        return np.asarray(terms @ repeats)

    return total
