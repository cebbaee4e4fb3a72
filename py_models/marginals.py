"""Distributions of single parameters, worked out from a quadrature grid."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from quadrature import Array, Function, Grid
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.optimize import elementwise


@dataclass(frozen=True)
class Scale:
    """A map from the real line to a parameter's range, and back."""

    constrain: Function
    unconstrain: Function


REAL = Scale(np.asarray, np.asarray)
LOG = Scale(np.exp, lambda x: np.log(np.maximum(x, 1e-320)))
LOGIT = Scale(special.expit, lambda x: special.logit(np.clip(x, 1e-320, 1 - 1e-16)))


class Marginal(ABC):
    """The part of SciPy's distribution interface that the harness asks of an exact posterior."""

    scale: Scale
    centre: Array  # and spread: roughly, on the unconstrained scale
    spread: Array
    moments: tuple[Array, Array]  # the mean of the parameter and of its square

    @abstractmethod
    def _cdf(self, x: Array, element: Array) -> Array: ...

    def mean(self) -> Array:
        return self.moments[0]

    def std(self) -> Array:
        return np.asarray(np.sqrt(self.moments[1] - self.moments[0] ** 2))

    def cdf(self, x: Array) -> Array:
        return self._cdf(x, self._elements())

    def ppf(self, share: float) -> Array:
        target = special.ndtri(share)

        def excess(line: Array, element: Array) -> Array:
            below = self._cdf(self.scale.constrain(line), element.astype(int))
            return np.asarray(special.ndtri(np.clip(below, 1e-12, 1 - 1e-12)) - target)

        ends = (self.centre + (target + side) * self.spread for side in (-0.5, 0.5))
        where = (self._elements(),)
        bracket = elementwise.bracket_root(excess, *ends, args=where).bracket
        found = elementwise.find_root(excess, bracket, args=where, tolerances={"fatol": 1e-4})
        return self.scale.constrain(found.x)

    def _elements(self) -> Array:
        return np.arange(self.centre.size).reshape(self.centre.shape)


class Hyperparameter(Marginal):
    """A grid's first parameter."""

    def __init__(self, grid: Grid, scale: Scale, *, has_mean: bool = True) -> None:
        nodes, log_density = grid.first_marginal()
        self._line = np.interp(np.arange(0, len(nodes) - 1, 1 / 64), np.arange(len(nodes)), nodes)
        middles = (self._line[1:] + self._line[:-1]) / 2
        mass = np.exp(CubicSpline(nodes, log_density)(middles)) * np.diff(self._line)
        mass /= mass.sum()
        self._below = np.append(0, np.cumsum(mass))
        self.scale, self.centre = scale, np.asarray(mass @ middles)
        self.spread = np.sqrt(mass @ (middles - self.centre) ** 2)
        values = scale.constrain(middles) if has_mean else middles * np.nan
        self.moments = mass @ values, mass @ values**2

    def _cdf(self, x: Array, element: Array) -> Array:
        return np.asarray(np.interp(self.scale.unconstrain(x), self._line, self._below))


class GammaMixture(Marginal):
    """Shapes and rates are (element, node)."""

    def __init__(self, shapes: Array, rates: Array, weights: Array) -> None:
        self._shapes, self._rates, self._weights = shapes, rates, weights
        self.moments = (shapes / rates) @ weights, (shapes * (shapes + 1) / rates**2) @ weights
        self.scale, self.centre, self.spread = LOG, np.log(self.mean()), self.std() / self.mean()

    def _cdf(self, x: Array, element: Array) -> Array:
        scaled = np.maximum(x, 0)[:, None] * self._rates[element]
        return np.asarray(special.gammainc(self._shapes[element], scaled) @ self._weights)


class BetaMixture(Marginal):
    """Both shapes are (element, node)."""

    def __init__(self, first: Array, second: Array, weights: Array) -> None:
        self._first, self._second, self._weights = first, second, weights
        means = first / (first + second)
        self.moments = means @ weights, (means * (first + 1) / (first + second + 1)) @ weights
        self.scale, self.centre = LOGIT, special.logit(self.mean())
        self.spread = self.std() / (self.mean() * (1 - self.mean()))

    def _cdf(self, x: Array, element: Array) -> Array:
        below = special.betainc(
            self._first[element], self._second[element], np.clip(x, 0, 1)[:, None]
        )
        return np.asarray(below @ self._weights)
