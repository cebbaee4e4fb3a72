"""Exact posteriors of the documented models, for any data.

Each theta is integrated out analytically, and the rest by quadrature. The densities are written
here afresh: a reference that shared code with a sampler would share its mistakes.
"""

from typing import Any

import numpy as np
from marginals import LOG, LOGIT, REAL, BetaMixture, GammaMixture, Hyperparameter, Marginal
from quadrature import Array, Function, Grid
from scipy.special import betaln

Data = dict[str, Any]


def copd(data: Data) -> dict[str, Marginal]:
    Y, E = data["Y"], data["E"]

    def log_density(points: Array) -> Array:
        """Of (log a, log b)."""
        a, b = np.exp(points.T[..., None])
        counts = -(a * np.log1p(E / b) + Y * np.log1p(b / E)).sum(axis=1) + _log_ways(a, Y)
        return np.asarray(counts - (a + b)[:, 0] + points.sum(axis=1))

    by_a, by_b = (_leading(axis, log_density, [1, 1]) for axis in (0, 1))
    nodes, weights = by_a.coarse()
    a, b = np.exp(nodes.T)
    return {
        "a": Hyperparameter(by_a, LOG),
        "b": Hyperparameter(by_b, LOG),
        "theta": GammaMixture(Y[:, None] + a, E[:, None] + b, weights),
    }


def regression(data: Data) -> dict[str, Marginal]:
    Y, E = data["Y"], data["E"]
    design = np.column_stack([np.ones(len(Y)), data["X1"], data["X2"]])

    def log_density(beta: Array) -> Array:
        log_risk = beta @ design.T
        return np.asarray(log_risk @ Y - np.exp(log_risk) @ E - ((beta / 100) ** 2).sum(axis=1) / 2)

    grids = [_leading(axis, log_density, [0, 0, 0]) for axis in range(3)]
    return {
        **{f"beta{axis}": Hyperparameter(grid, REAL) for axis, grid in enumerate(grids)},
        "base": Hyperparameter(grids[0], LOG),
        "RR": Hyperparameter(grids[1], LOG),
    }


def rats_exponential(data: Data) -> dict[str, Marginal]:
    def log_density(points: Array) -> Array:
        """Of (log alpha, log beta)."""
        prior = -np.exp(points).sum(axis=1) / 1000
        return np.asarray(_beta_binomial(points, data) + prior + points.sum(axis=1))

    return _rats(log_density, data, has_mean=True)


def rats_uniform(data: Data) -> dict[str, Marginal]:
    def log_density(points: Array) -> Array:
        """Of (log alpha, log beta), with the Jacobian phi1 (1 - phi1) phi2 / 2."""
        log_phi2 = -np.logaddexp(*points.T) / 2
        jacobian = points.sum(axis=1) + 5 * log_phi2
        return np.where(log_phi2 < np.log(1000), _beta_binomial(points, data) + jacobian, -np.inf)

    def log_density_of_phi(points: Array) -> Array:
        """Of (logit phi1, log phi2), which changes the density by a constant factor."""
        odds, log_phi2 = points.T
        return log_density((-np.logaddexp(0, [-odds, odds]) - 2 * log_phi2).T)

    # The likelihood stays positive as phi2 goes to 0, where alpha and beta grow as 1 / phi2².
    return _rats(log_density, data, has_mean=False) | {
        "phi1": Hyperparameter(_leading(0, log_density_of_phi, [0, -1]), LOGIT),
        "phi2": Hyperparameter(_leading(1, log_density_of_phi, [0, -1]), LOG),
    }


def _rats(log_density: Function, data: Data, *, has_mean: bool) -> dict[str, Marginal]:
    by_alpha, by_beta = (_leading(axis, log_density, [1, 1]) for axis in (0, 1))
    nodes, weights = by_alpha.coarse()
    alpha, beta = np.exp(nodes.T)
    y, n = data["y"][:, None], data["n"][:, None]
    return {
        "alpha": Hyperparameter(by_alpha, LOG, has_mean=has_mean),
        "beta": Hyperparameter(by_beta, LOG, has_mean=has_mean),
        "theta": BetaMixture(y + alpha, n - y + beta, weights),
    }


def _beta_binomial(points: Array, data: Data) -> Array:
    alpha, beta = np.exp(points.T[..., None])
    y, n = data["y"], data["n"]
    return np.asarray(_log_ways(alpha, y) + _log_ways(beta, n - y) - _log_ways(alpha + beta, n))


def _log_ways(shape: Array, counts: Array) -> Array:
    """The sum over counts of log C(shape + count - 1, count), up to a constant, for any shape."""
    values, repeats = np.unique(counts[counts > 0], return_counts=True)
    return np.asarray(-betaln(shape, values) @ repeats)


def _leading(axis: int, log_density: Function, start: list[float]) -> Grid:
    """A grid on which the parameter `axis` comes first."""
    return Grid(lambda points: log_density(np.roll(points, axis, axis=1)), [*np.roll(start, -axis)])
