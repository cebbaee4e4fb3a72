"""A quadrature grid over two or three unconstrained parameters.

The trapezoid rule converges geometrically for smooth densities that die away, so a grid with
half an sd between nodes is usually exact to many digits. Range and spacing are both checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Array = NDArray[Any]
Function = Callable[[Array], Array]

NEGLIGIBLE = 28  # log density below the peak at which the grid may end
STRETCH = 6  # sds from the mode beyond which nodes spread out, to reach far tails
CONVERGED = 2e-3  # change in moments allowed when every other node is dropped
MAX_NODES = 3_000_000


class Grid:
    """Nodes and weights for `log_density`, with the first parameter constant along each row."""

    def __init__(self, log_density: Function, start: list[float]) -> None:
        self._log_density = log_density
        self._mode, self._root = _shape(log_density, np.array(start, dtype=float))
        reach, spacing = np.full((len(start), 2), 8.0), 0.5
        while True:
            self._lay(reach, spacing)
            faces = [np.moveaxis(self._log_weights, axis, 0) for axis in range(len(start))]
            short = np.array([[face[0].max(), face[-1].max()] for face in faces]) > -NEGLIGIBLE
            if short.any():
                reach += 4 * short
            elif np.abs(self._moments(1) / self._moments(2) - 1).max() > CONVERGED:
                spacing /= 2
            else:
                break

    def coarse(self) -> tuple[Array, Array]:
        """Every other node with its weight, less those that hold a millionth of the mass."""
        nodes, weights = self._nodes(self._points, 2)
        order = np.argsort(weights)
        kept = order[np.cumsum(weights[order]) > 1e-6]
        return nodes[kept], weights[kept] / weights[kept].sum()

    def first_marginal(self) -> tuple[Array, Array]:
        """The first parameter's nodes, and its log density there up to a constant."""
        rows = self._points[..., 0].reshape(len(self._points), -1)[:, 0]
        mass = special.logsumexp(self._log_weights.reshape(len(rows), -1), axis=1)
        widths = np.hypot(STRETCH, (rows - self._mode[0]) / self._root[0, 0])
        kept = mass > -2 * NEGLIGIBLE
        return rows[kept], (mass - np.log(widths))[kept]

    def _lay(self, reach: Array, spacing: float) -> None:
        axes = [np.arange(-low, high + spacing / 2, spacing) / STRETCH for low, high in reach]
        if np.prod([len(axis) for axis in axes]) > MAX_NODES or reach.max() > 60:
            raise ArithmeticError("the quadrature did not converge for these data")
        angles = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        self._standard = STRETCH * np.sinh(angles)
        self._points = self._mode + self._standard @ self._root.T
        flat = self._points.reshape(-1, len(axes))
        with np.errstate(all="ignore"):
            parts = [self._log_density(part) for part in np.array_split(flat, 1 + len(flat) // 256)]
        heights = np.nan_to_num(np.concatenate(parts), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        log_weights = heights.reshape(angles.shape[:-1]) + np.log(np.cosh(angles)).sum(axis=-1)
        self._log_weights: Array = log_weights - log_weights.max()

    def _nodes(self, values: Array, step: int) -> tuple[Array, Array]:
        every = (slice(None, None, step),) * self._log_weights.ndim
        weights = np.exp(self._log_weights[every]).ravel()
        return values[every].reshape(len(weights), -1), weights / weights.sum()

    def _moments(self, step: int) -> Array:
        nodes, weights = self._nodes(self._standard, step)
        return np.array([weights @ (nodes + 1) ** 2, weights @ nodes**4])


def _shape(log_density: Function, start: Array) -> tuple[Array, Array]:
    """The mode, and the Cholesky factor of the normal approximation's covariance."""

    def depth(point: Array) -> float:
        return -float(log_density(point[None])[0])

    with np.errstate(all="ignore"):
        simplex = start + np.eye(len(start) + 1, len(start))
        mode = optimize.fmin(depth, start, initial_simplex=simplex, disp=False)
    root: Array = np.eye(len(start)) / 100
    for _ in range(2):  # again with steps of the right size
        steps = root.T / 2
        curvature = sum(
            -a * b * log_density((mode + a * steps[:, None] + b * steps).reshape(-1, len(start)))
            for a in (1, -1)
            for b in (1, -1)
        )
        root = np.linalg.cholesky(root @ np.linalg.inv(np.reshape(curvature, root.shape)) @ root.T)
    return mode, root
