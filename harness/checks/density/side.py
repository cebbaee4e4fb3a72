"""One implementation's density, as the check sees it: functions of many points at once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from harness.checks.density.sparsity import Function, changes
from harness.core.draws import Array, Values
from harness.core.errors import FitError
from harness.core.source import Place
from harness.engines.fitting import ParameterDraws
from harness.engines.protocol import Outline
from harness.engines.serving import Served
from harness.tasks.task import Guest

MAX_INPUTS = 4  # lines, for each statement
MAX_TOLD_APART = 1000  # coordinates of transformed parameters. More are all taken as stretched


class Unable(Exception):
    """Our methods cannot compare these densities. That says nothing about the models."""


class Broken(Exception):
    """A user's density raised or gave NaN where it should have a value."""

    def __init__(self, side: str, why: str) -> None:
        super().__init__(why)
        self.side = side


class Side:
    def __init__(
        self, name: str, guest: Guest[Served], outline: Outline, draws: ParameterDraws | None
    ) -> None:
        self.name = name
        self.outline = outline
        self.draws = draws
        self.size = len(outline.owners)
        self.discrete: Array = ~np.isnan(outline.limits[0])
        self.parameters: list[str] = list(dict.fromkeys(outline.owners.tolist()))
        self.work = 0  # terms and coordinates evaluated so far: a clock that is always the same
        self.memo: dict[object, Any] = {}  # what is learnt about it serves every pair
        self.added: dict[str, tuple[str, Function]] = {}  # variables of ours, and their parameters
        self._guest = guest

    def add_variable(self, name: str, parameter: str, function: Function) -> None:
        self.added[name] = parameter, function
        self.outline.shapes[name] = self.outline.shapes[parameter]

    def owners_of(self, coordinates: Array) -> list[str]:
        """The parameters that these belong to, each once."""
        return list(dict.fromkeys(self.outline.owners[coordinates].tolist()))

    def width(self, variable: str) -> int:
        return int(np.prod(self.outline.shapes[variable]))

    def terms(self, points: Array) -> Array:
        self.work += len(points) * (self.size + len(self.outline.term_statements))
        return self._ask(Served.terms, points)

    def total(self, points: Array, terms: Array | None = None) -> Array:
        every = np.ones(len(self.outline.term_statements), bool)
        self.work += len(points) * (self.size + len(every))
        return self._ask(Served.sums, points, every if terms is None else terms)

    def values(self, points: Array, names: list[str]) -> Array:
        if self.added.keys() & names:
            parts = (
                self.added[n][1](points) if n in self.added else self.values(points, [n])
                for n in names
            )
            return np.hstack(list(parts))
        self.work += len(points) * self.size
        return self._ask(Served.values, points, names, sum(map(self.width, names)))

    def moved(self, points: Array, parameters: Values) -> Array:
        return self._ask(Served.moved, points, parameters)

    def located(self, draws: Values) -> Array:
        """The coordinates of draws. Parameters that they lack keep their starting values."""
        count = len(next(iter(draws.values())))
        return self._ask(Served.located, np.tile(self.outline.starts[0], (count, 1)), draws)

    def relevant(self, names: list[str]) -> tuple[Array, Array]:
        own = [self.added[name][0] if name in self.added else name for name in names]
        masks: tuple[Array, Array] = self._call(Served.relevant, own)
        return masks

    def inputs_of(self, statement: Place) -> list[Place]:
        """A statement may be right in itself, and be fed by a wrong formula."""
        declared = self.outline.definitions
        parameters = {declared[name] for name in self.parameters if name in declared}
        found: list[Place] = self._call(Served.assignments_behind, statement, parameters)
        return found[:MAX_INPUTS]

    def broken(self, where: str) -> Broken:
        error = self._call(Served.last_error)
        return Broken(self.name, f"It raises {where}: {error}" if error else f"It is NaN {where}.")

    def nudged(self, points: Array, step: float | Array) -> Array:
        """Every coordinate moved by `step`, or a discrete one to a neighbouring value."""
        onward = np.where(points < self.outline.limits[1], 1, -1)
        whole = np.fmax(points + onward, self.outline.limits[0])
        return np.asarray(np.where(self.discrete, whole, points + step * (1 + np.abs(points))))

    def shaken(self, point: Array) -> Array:
        """Small and large moves of every coordinate, since a threshold feels only the large."""
        shares = np.random.default_rng(0).uniform(0.5, 1, self.size)
        strides = np.where(self.stretched, 4, 30 * (1 + np.abs(point))) * shares
        wide = point + np.outer([-1, 1], strides)
        wide = np.where(self.discrete, np.clip(wide.round(), *self.outline.limits), wide)
        return np.vstack([self.nudged(point, 0.05 * shares), wide])

    @cached_property
    def stretched(self) -> Array:
        """The coordinates that are on a scale such as the log, where 20 is already very far.

        They move no cell in proportion, as the first of an ordered vector does.
        """
        start, steps = self.outline.starts[0], np.linspace(0.5, 1, self.size) * ~self.discrete
        values = self.values(start + np.outer([0, 1, 2], steps), self.parameters)
        bend = np.abs(values[0] + values[2] - 2 * values[1]) > 1e-9 * np.abs(values).max(axis=0)
        names = np.repeat(self.parameters, [self.width(name) for name in self.parameters])
        bent = list(dict.fromkeys(names[bend].tolist()))
        stretched = np.isin(self.outline.owners, bent)
        if 0 < len(columns := np.flatnonzero(stretched)) <= MAX_TOLD_APART:
            once, twice = (
                changes(lambda at: self.values(at, bent), start, start + n * steps, columns)
                for n in (1, 2)
            )
            straight = abs(twice - 2 * once) < 1e-7 * abs(once)
            stretched[columns] = straight.sum(axis=0) == 0
        return stretched

    def _ask(self, method: Callable[..., Array], *arguments: Any) -> Array:
        answer: Array = self._call(method, *arguments)
        return answer

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._guest.call(method, *arguments)
        except FitError as error:
            raise Broken(self.name, str(error)) from error
