"""What a BUGS program's data fixes: its loops, the sizes of its arrays, and its constants.

Nothing is worked out until it is asked for. NaN stands for a value that the data does not fix.
"""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np

from harness.core.draws import Array, Values
from harness.core.errors import FitError
from harness.engines.bugs.syntax import Call, Expression, Loop, Name, Program, Relation, relations

Counters = dict[str, float]
Cell = tuple[int, ...]  # counting from 0
MAX_CELLS = 10**8

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "exp", "log", "sqrt", "sin", "cos", "trunc")},
    **{"+": lambda a, b=0: a + b, "-": lambda a, b=None: -a if b is None else a - b},
    **{"*": operator.mul, "/": operator.truediv, "^": operator.pow, "pow": operator.pow},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "equals": operator.eq, "!=": operator.ne, "!": np.logical_not},
    **dict.fromkeys(["&&", "&"], np.logical_and),
    **dict.fromkeys(["||", "|"], np.logical_or),
    **{
        name: lambda *all, of=of: of(np.concatenate([np.ravel(each) for each in all]))
        for name, of in {"sum": np.sum, "prod": np.prod, "min": np.min, "max": np.max}.items()
    },
    **{"(": np.asarray, "mean": np.mean, "sort": np.sort, "t": np.transpose, "%*%": np.dot},
    ":": lambda first, last: np.arange(first, min(last + 1, first + MAX_CELLS)),
    "c": lambda *all: np.concatenate([np.ravel(each, "F") for each in all]),
    "rep": lambda x, n: np.repeat(x, n.astype(int)) if n.ndim else np.tile(x, int(n)),
    "length": np.size,
    "sd": lambda x: np.std(x, ddof=1),
    "inprod": lambda a, b: np.sum(a * b),
    "inverse": lambda a: np.linalg.inv(np.atleast_2d(a)),
    "logdet": lambda a: np.linalg.slogdet(np.atleast_2d(a))[1],
    "ifelse": np.where,
    "step": lambda x: x >= 0,
    "round": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    "logit": lambda p: np.log(p / (1 - p)),
    "ilogit": lambda x: 1 / (1 + np.exp(-x)),
    "icloglog": lambda x: -np.expm1(-np.exp(x)),
    "cloglog": lambda p: np.log(-np.log1p(-p)),
    "probit": np.vectorize(lambda p: NormalDist().inv_cdf(p) if 0 < p < 1 else np.nan),
    "phi": np.vectorize(NormalDist().cdf),
    "loggam": np.vectorize(math.lgamma),
    "logfact": np.vectorize(lambda n: math.lgamma(n + 1)),
}
INVERSE_LINKS = {"log": "exp", "logit": "ilogit", "cloglog": "icloglog", "probit": "phi"}
# The argument that has the shape of a distribution's values. The rest are scalar.
SHAPED_LIKE = {
    **dict.fromkeys(["dmnorm", "dmnorm.vcov", "dmt", "dmulti", "ddirch", "ddirich", "dwish"], 0),
    **dict.fromkeys(["car.normal", "dcar_normal"], 2),
}


@dataclass(frozen=True)
class Instance:
    """A relation at one pass of its loops."""

    relation: Relation
    counters: Counters
    axes: tuple[list[int], ...]  # the positions that it sets

    @property
    def cells(self) -> Iterator[Cell]:
        return product(*self.axes)


class Unrolled:
    def __init__(self, program: Program, data: Values, file: str) -> None:
        self.data, self._declared, self._file = data, program.declared, file
        self.defining: dict[str, list[tuple[Relation, tuple[Loop, ...]]]] = {}
        for relation, loops in relations(program.data + program.model):
            self.defining.setdefault(relation.target.name, []).append((relation, loops))
        self.instances, self.shape = cache(self._instances), cache(self._shape)
        self._computing = cache(self._assignments)
        self._values: Values = {}

    def values(self, name: str) -> Array:
        """Of a whole variable."""
        shape = self.shape(name)
        return self._read(name, tuple(list(range(size)) for size in shape)).reshape(shape)

    def evaluate(self, expression: Expression | None, counters: Counters) -> Array:
        match expression:
            case str():
                return np.asarray(float(expression))
            case Name(name, ()) if name in counters:
                return np.asarray(counters[name])
            case Name("Inf", ()):
                return np.asarray(np.inf)
            case Name(name, indices):
                shape = self.shape(name)
                spans = self._spans(indices or (None,) * len(shape), shape, counters)
                if any(np.isnan(span).any() for span in spans):
                    return np.full(list(map(len, spans)), np.nan).squeeze()
                return self._read(name, tuple((s.astype(int) - 1).tolist() for s in spans))
            case Call("length" | "dim" as function, [Name(name, ())]) if name not in counters:
                shape = self.shape(name)
                return np.asarray(math.prod(shape) if function == "length" else shape, float)
            case Call(function, arguments):
                return _applied(function, [self.evaluate(each, counters) for each in arguments])
        return np.asarray(np.nan)

    def _instances(self, name: str) -> list[Instance]:
        found = []
        for relation, loops in self.defining.get(name, []):
            for counters in self._passes(loops, {}):
                indices = relation.target.indices
                sizes = () if indices and None not in indices else self._sizes(relation, counters)
                spans = self._spans(indices or (None,) * len(sizes), sizes, counters)
                axes = tuple((self._whole(span, relation.line, 1) - 1).tolist() for span in spans)
                found.append(Instance(relation, counters, axes))
        return found

    def _shape(self, name: str) -> tuple[int, ...]:
        if (known := self._stated_shape(name)) is not None:
            return known
        if name not in self.defining:
            raise FitError(f"{self._file} uses '{name}', which is not in the data.")
        ends = [[max(axis, default=-1) + 1 for axis in each.axes] for each in self.instances(name)]
        if len(set(map(len, ends))) > 1:
            raise FitError(f"{self._file} gives '{name}' different numbers of indices.")
        return tuple(map(max, zip(*ends, strict=True)))

    def _stated_shape(self, name: str) -> tuple[int, ...] | None:
        if name in self.data:
            indexed = any(relation.target.indices for relation, _ in self.defining.get(name, []))
            return self.data[name].shape or (1,) * indexed
        if name in self._declared:
            sizes = (self.evaluate(size, {}) for size in self._declared[name].indices)
            return tuple(int(self._whole(size, 1, 0)) for size in sizes)
        return None

    def _sizes(self, relation: Relation, counters: Counters) -> tuple[int, ...]:
        """Of a target's axes. One with an empty index is as long as the right side makes it."""
        target, value = relation.target, relation.value
        if (known := self._stated_shape(target.name)) is not None:
            return known
        if relation.operator == "~" and isinstance(value, Call):
            like = SHAPED_LIKE.get(value.function)
            value = "0" if like is None else value.arguments[like] or "0"
        shape = list(self.evaluate(value, counters).shape)
        if not target.indices:
            return tuple(shape)
        spread = (i is None or self.evaluate(i, counters).size > 1 for i in target.indices)
        return tuple(shape.pop(0) if wide and shape else 1 for wide in spread)

    def _passes(self, loops: tuple[Loop, ...], counters: Counters) -> Iterator[Counters]:
        if not loops:
            yield counters
            return
        loop = loops[0]
        for value in self._whole(self.evaluate(loop.over, counters), loop.line, -MAX_CELLS).flat:
            yield from self._passes(loops[1:], counters | {loop.counter: float(value)})

    def _spans(
        self, indices: tuple[Expression | None, ...], shape: tuple[int, ...], counters: Counters
    ) -> list[Array]:
        return [
            np.arange(1.0, (*shape, *[1] * len(indices))[axis] + 1)
            if index is None
            else self.evaluate(index, counters).ravel()
            for axis, index in enumerate(indices)
        ]

    def _whole(self, values: Array, line: int, least: int) -> Array:
        if not ((values % 1 == 0) & (values >= least) & (values <= MAX_CELLS)).all():
            raise FitError(
                f"{self._file}, line {line}: a size, a loop's limits and an index on the left "
                "must be whole numbers that the data fixes, and indices count from 1."
            )
        return values.astype(int)

    def _assignments(self, name: str) -> dict[Cell, Instance]:
        """Those that are still to be made."""
        assigned = any(relation.operator == "<-" for relation, _ in self.defining.get(name, []))
        found = self.instances(name) if assigned else []
        return {c: each for each in found if each.relation.operator == "<-" for c in each.cells}

    def _read(self, name: str, axes: tuple[list[int], ...]) -> Array:
        shape = self.shape(name) or (1,) * len(axes)
        sizes = zip(axes, shape, strict=False)
        if len(axes) != len(shape) or any(not 0 <= at < n for axis, n in sizes for at in axis):
            raise FitError(f"{self._file}: an index of '{name}' is outside its shape {shape}.")
        if name not in self._values:
            given = self.data.get(name, np.full(self.shape(name), np.nan))
            self._values[name] = np.array(given, float)
        values, pending = self._values[name].reshape(shape), self._computing(name)
        for cell in product(*axes) if pending else ():
            if each := pending.get(cell[: len(self.shape(name))]):
                for own in each.cells:
                    pending.pop(own, None)
                link, value = each.relation.link, each.relation.value
                value = Call(INVERSE_LINKS.get(link, link), (value,)) if link else value
                sizes_set = list(map(len, each.axes))
                found = np.resize(self.evaluate(value, each.counters), sizes_set)
                self._values[name][np.ix_(*each.axes)] = found
        return np.array(values[np.ix_(*axes)]).squeeze()


def _applied(function: str, arguments: list[Array]) -> Array:
    """An unknown function is taken to give an unknown scalar."""
    try:
        with np.errstate(all="ignore"):
            found = np.array(FUNCTIONS[function](*arguments), float)
    except (KeyError, ValueError, TypeError, OverflowError):
        return np.asarray(np.nan)
    unknown = function != "length" and any(np.isnan(each).any() for each in arguments)
    return found * np.nan if unknown else found
