"""An engine seen through the model's own names."""

import importlib
import re
from dataclasses import dataclass, field

import numpy as np

from harness.draws import Array, Draws
from harness.engines.protocol import Engine, Point, Program
from harness.errors import FitError
from harness.execute.task import Workspace

NAME = re.compile(r"(?<![\w.])[^\W\d][\w.]*")
FUNCTIONS = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "log1p", "abs", "tanh")},
    "logit": lambda p: np.log(p) - np.log1p(-p),
    "inv_logit": lambda x: 1 / (1 + np.exp(-x)),
}


@dataclass(frozen=True)
class Naming:
    """How one implementation yields the model's variables."""

    variables: list[str]
    rename: dict[str, str] = field(default_factory=dict)  # the model's name -> its own
    derive: dict[str, str] = field(default_factory=dict)  # the model's name -> a formula

    def own(self, name: str) -> str:
        return self.rename.get(name, name)

    def shared(self, own_name: str) -> str:
        return next((name for name, own in self.rename.items() if own == own_name), own_name)

    def outputs(self) -> list[str]:
        """The implementation's own variables that these need."""
        needs = (
            formula_inputs(self.derive[name]) if name in self.derive else [self.own(name)]
            for name in self.variables
        )
        return list(dict.fromkeys(own for names in needs for own in names))

    def translate(self, draws: Draws) -> Draws:
        values = {
            name: _evaluate(self.derive[name], draws)
            if name in self.derive
            else np.asarray(draws.values[self.own(name)], dtype=float)
            for name in self.variables
        }
        plain = (name for name in self.variables if name not in self.derive)
        dims = {name: draws.dims[self.own(name)] for name in plain if self.own(name) in draws.dims}
        return Draws(values, draws.stats, dims, draws.coords)


@dataclass(frozen=True)
class Port:
    program: Program
    naming: Naming

    def load(self, workspace: Workspace) -> Engine:
        module = importlib.import_module(f"harness.engines.{self.program.engine}")
        engine: Engine = module.Engine(self.program, workspace)
        return engine

    def shared_point(self, point: Point, parameters: list[str]) -> Point:
        return {self.naming.shared(name): np.array(point[name], float) for name in parameters}

    def own_point(self, point: Point) -> Point:
        return {self.naming.own(name): value for name, value in point.items()}


def formula_inputs(formula: str) -> list[str]:
    return [name for name in NAME.findall(formula) if name not in FUNCTIONS]


def _evaluate(formula: str, draws: Draws) -> Array:
    """Work out a formula for every draw. Chain and draw go last, so that variables broadcast."""
    inputs = {
        name: np.moveaxis(draws.values[name].astype(float), (0, 1), (-2, -1))
        for name in formula_inputs(formula)
    }
    code = NAME.sub(lambda name: f"names[{name[0]!r}]", formula.replace("^", "**"))
    try:
        with np.errstate(all="ignore"):
            result = eval(code, {"__builtins__": {}, "names": FUNCTIONS | inputs})
        return np.moveaxis(np.asarray(result, float), (-2, -1), (0, 1))
    except Exception as error:
        raise FitError(f"The formula '{formula}' cannot be worked out: {error}") from error
