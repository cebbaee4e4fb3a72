"""The formulas of `derive`: arithmetic on an implementation's variables, indexed from 1."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from harness.core import source
from harness.core.draws import Array
from harness.core.errors import FitError, InputError, suggest

NAME = re.compile(rf"(?<![\w.]){source.NAME}")
FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "log1p", "abs", "tanh")},
    "logit": lambda p: np.log(p) - np.log1p(-p),
    "inv_logit": lambda x: 1 / (1 + np.exp(-x)),
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}

Term = Callable[[Mapping[str, Array]], Array]


class Formula:
    """Raises `InputError` if the text is not a formula."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.inputs: list[str] = []
        # R's `tau.c` and Stan's `lambda` are no names to Python, so each has a stand-in.
        self._names = {f"_{at}": name for at, name in enumerate(dict.fromkeys(NAME.findall(text)))}
        stand_ins = {name: stand_in for stand_in, name in self._names.items()}
        python = NAME.sub(lambda name: stand_ins[name[0]], text.strip().replace("^", "**"))
        try:
            self._term = self._compile(ast.parse(python, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(f"'{text}' is not a formula.") from error
        if not self.inputs:
            raise InputError(f"'{text}' uses no variable.")

    def evaluate(self, values: Mapping[str, Array], leading: int) -> Array:
        """The first `leading` axes count draws. They go last meanwhile, for broadcasting."""
        front, back = range(leading), range(-leading, 0)
        inputs = {n: np.moveaxis(np.asarray(values[n], float), front, back) for n in self.inputs}
        inputs = {n: x.reshape(*x.shape[:-leading], -1) for n, x in inputs.items()}
        try:
            with np.errstate(all="ignore"):
                result = self._term(inputs)
        except (IndexError, ValueError) as error:
            raise FitError(f"The formula '{self.text}' cannot be worked out: {error}") from error
        draws = values[self.inputs[0]].shape[:leading]
        return np.moveaxis(result.reshape(*result.shape[:-1], *draws), back, front)

    def _compile(self, node: ast.expr) -> Term:
        match node:
            case ast.Name(stand_in) if name := self._names.get(stand_in):
                self.inputs += [name] * (name not in self.inputs)
                return operator.itemgetter(name)
            case ast.Constant(int() | float() as number):
                return lambda _: np.asarray(number, float)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self._apply(OPERATORS[type(op)], left, right)
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return self._apply(OPERATORS[type(op)], operand)
            case ast.Call(ast.Name(stand_in), parts, []) if self._names.get(stand_in) == "c":
                return self._apply(lambda *each: np.vstack(each), *parts)
            case ast.Call(ast.Name(stand_in), [argument], []) if name := self._names.get(stand_in):
                if name not in FUNCTIONS:
                    raise InputError(f"There is no function '{name}'. {suggest(name, FUNCTIONS)}")
                return self._apply(FUNCTIONS[name], argument)
            case ast.Subscript(value, index):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                spans = [self._span(part) for part in parts]
                return self._apply(lambda array: _pick(array, spans), value)
        raise SyntaxError

    def _apply(self, function: Callable[..., Array], *arguments: ast.expr) -> Term:
        terms = [self._compile(argument) for argument in arguments]
        return lambda values: function(*(term(values) for term in terms))

    def _span(self, node: ast.expr) -> int | slice:
        """An index, or a range that includes both its ends, as NumPy's."""
        if isinstance(node, ast.Slice) and not node.step:
            first, last = (end and self._index(end) for end in (node.lower, node.upper))
            return slice(first and first - 1, last)
        return self._index(node) - 1

    def _index(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(int() as index) if index >= 1:
                return index
        raise InputError(f"in '{self.text}', an index must be a whole number that counts from 1.")


def _pick(array: Array, spans: list[int | slice]) -> Array:
    shape = array.shape[:-1]
    ends = [(span.stop or 0) if isinstance(span, slice) else span + 1 for span in spans]
    if len(ends) > len(shape) or any(end > size for end, size in zip(ends, shape, strict=False)):
        raise IndexError(f"an index is outside the shape {shape}.")
    return array[tuple(spans)]
