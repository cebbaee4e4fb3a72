"""Rewrite what an engine would refuse or misread in a BUGS program, and nothing else.

This part is common to both engines. Each has a `dialect.py` for the rest.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from harness.core.draws import Values
from harness.core.errors import FitError, suggest
from harness.core.source import Rewrite, place_at, read_source
from harness.engines.bugs import syntax
from harness.engines.bugs.syntax import Call, Expression, Loop, Name, Relation, Statement, written
from harness.engines.bugs.unrolling import Instance, Unrolled
from harness.engines.protocol import Program

DISCRETE = {
    *("dbern", "dbin", "dbinom", "dcat", "dpois", "dnegbin", "dnbinom", "dgeom", "dhyper"),
    "dbetabin",
}

Step = Callable[[Relation], list[Relation]]


@dataclass(frozen=True)
class Translated:
    program: syntax.Program
    text: str
    data: Values  # only what the program uses
    starts: Values  # within the limits of censored values, and NaN elsewhere
    rewrites: list[Rewrite]


class Translator:
    """Subclasses give `steps`."""

    def __init__(self, program: Program) -> None:
        self.file = program.file
        self.program = syntax.parse(read_source(Path(program.file)), program.file)
        self._offered = program.data
        self.data = _data_for(self.program, program)
        self.known = Unrolled(self.program, self.data, self.file)
        self._reasons: dict[int, dict[str, None]] = {}

    def steps(self) -> None:
        raise NotImplementedError

    def translate(self) -> Translated:
        original = self.program
        try:
            self._require_data()
            self._observe_computed_responses()
            self._fix_sizes()
            self.rewrite("WinBUGS's censoring, which does not normalise", self._censored)
            starts = self._censored_starts()
            self.steps()
            text = syntax.text_of(self.program)
            rewrites = list(self._rewrites(original))
        except RecursionError:
            raise FitError(f"{self.file} defines a constant or a size by itself.") from None
        used = _names(self.program) | syntax.names_in(*self.program.declared.values())
        data = {name: value for name, value in self.data.items() if name in used}
        return Translated(self.program, text, data, starts, rewrites)

    def rewrite(
        self,
        why: str,
        step: Step,
        over: Callable[[Expression], Expression] = lambda same: same,
    ) -> None:
        """Apply `step` to each relation of the model, and `over` to each loop's range."""

        def block(statements: tuple[Statement, ...]) -> Iterator[Statement]:
            for each in statements:
                if isinstance(each, Loop):
                    limits = syntax.mapped(each.over, over)
                    self.note(each.line, why, limits != each.over)
                    if body := tuple(block(each.body)):
                        yield replace(each, over=limits, body=body)
                else:
                    changed = step(each)
                    self.note(each.line, why, changed != [each])
                    yield from changed

        self.program = replace(self.program, model=tuple(block(self.program.model)))

    def rewrite_expressions(self, why: str, change: Callable[[Expression], Expression]) -> None:
        def step(relation: Relation) -> list[Relation]:
            target = syntax.mapped(relation.target, change)
            assert isinstance(target, Name)
            return [replace(relation.mapped(change), target=target)]

        self.rewrite(why, step, change)

    def make_constant(self, name: str, why: str, line: int) -> None:
        """Put a variable's values in the data, and drop its assignments."""
        values = self.known.values(name)
        for each in self.known.instances(name):
            unfixed = np.isnan(values[np.ix_(*each.axes)]).any()
            if unfixed and each.relation.operator == "<-":
                raise self.refusal(line, f"'{name}' must be worked out from the data alone")
        self.data[name] = values
        self.rewrite(why, lambda r: [] if (r.target.name, r.operator) == (name, "<-") else [r])

    def with_ranges(self, name: Name) -> Name:
        """With every empty index, and a whole array's, written out."""
        if name.indices and None not in name.indices:
            return name
        shape = self.known.shape(name.name) or (1,) * len(name.indices)
        if name.indices and len(name.indices) != len(shape):
            raise FitError(f"{self.file} has {written(name)}, but its shape is {shape}.")
        given = zip(name.indices or (None,) * len(shape), shape, strict=True)
        return Name(name.name, tuple(index or Call(":", ("1", str(n))) for index, n in given))

    def refusal(self, line: int, cause: str) -> FitError:
        return FitError(f"{self.file}, line {line}: {cause}.")

    def note(self, line: int, why: str, changed: bool = True) -> None:
        if changed and why:
            self._reasons.setdefault(line, {})[why] = None

    def _require_data(self) -> None:
        defined = {*self.data, *self.known.defining, "Inf", "TRUE", "FALSE"}
        for relation, loops in syntax.relations(self.program.data + self.program.model):
            uses = [(loop.line, loop.over) for loop in loops]
            uses += [(relation.line, each) for each in _expressions(relation)]
            for line, expression in uses:
                for name in syntax.names_in(expression) - defined - {n.counter for n in loops}:
                    hint = suggest(name, self._offered)
                    raise FitError(
                        f"{self.file}, line {line} uses '{name}', which is not in the data. {hint}"
                    )

    def _observe_computed_responses(self) -> None:
        """WinBUGS lets `z[i] <- sqrt(y[i])` stand beside `z[i] ~ dnorm(...)`."""
        in_model = [relation for relation, _ in syntax.relations(self.program.model)]
        drawn = {each.target.name: each.line for each in in_model if each.operator == "~"}
        for name in {each.target.name for each in in_model if each.operator == "<-"} & {*drawn}:
            cells: dict[str, set[tuple[int, ...]]] = {"~": set(), "<-": set()}
            for each in self.known.instances(name):
                cells[each.relation.operator].update(each.cells)
            if cells["~"] & cells["<-"]:
                self.make_constant(name, "a response that is computed from the data", drawn[name])

    def _fix_sizes(self) -> None:
        """Only WinBUGS lets the model itself work out a loop's limit."""
        computed = {relation.target.name for relation, _ in syntax.relations(self.program.model)}
        for relation, loops in syntax.relations(self.program.model):
            every = (part for each in _expressions(relation) for part in syntax.parts(each))
            ranges = (part for part in every if isinstance(part, Call) and part.function == ":")
            sizes = syntax.names_in(*relation.target.indices, *ranges, *(n.over for n in loops))
            for name in sizes & computed - {*self.data} - {loop.counter for loop in loops}:
                if not np.isnan(self.known.values(name)).all():
                    self.make_constant(name, "a size must be a constant", relation.line)

    def _censored(self, relation: Relation) -> list[Relation]:
        """It becomes an observed interval. For a value that is itself observed, it says nothing."""
        if not relation.bounds or relation.bounds.function == "T":
            return [relation]
        assert isinstance(relation.value, Call)
        target, found = relation.target, [replace(relation, bounds=None)]
        values, instances = self.known.values(target.name), self._instances_of(relation)
        if any(len(list(each.cells)) > 1 for each in instances):
            raise self.refusal(relation.line, "only a scalar's distribution can be censored")
        ends = zip(("above", "below"), relation.bounds.arguments, strict=True)
        for side, limit in ((side, limit) for side, limit in ends if limit):
            if side == "above" and relation.value.function in DISCRETE:  # `dinterval` excludes it
                limit = Call("-", (Call("(", (limit,)), "0.5"))
            name = f"{target.name}.{side}.limit"
            observed = self.data.setdefault(name, np.full(values.shape, np.nan))
            for each in instances:
                (cell,) = each.cells
                if np.isnan(values[cell]):
                    observed[cell] = side == "above"
                elif np.isnan(cut := self.known.evaluate(limit, each.counters)):
                    raise self.refusal(relation.line, "an observed value's limits must be data")
                else:
                    observed[cell] = values[cell] > cut
            interval = Call("dinterval", (target, limit))
            found.append(Relation(relation.line, Name(name, target.indices), "", "~", interval))
        return found

    def _instances_of(self, relation: Relation) -> list[Instance]:
        return [e for e in self.known.instances(relation.target.name) if e.relation == relation]

    def _censored_starts(self) -> Values:
        known = Unrolled(self.program, self.data, self.file)
        limits: Values = {}
        for relation, _ in syntax.relations(self.program.model):
            match relation.value:
                case Call("dinterval", [Name(name, indices), cuts]) if name in known.defining:
                    ends = limits.setdefault(name, np.full((2, *known.shape(name)), np.nan))
                    intervals = known.values(relation.target.name)
                    for each in known.instances(relation.target.name):
                        value = partial(known.evaluate, counters=each.counters)
                        at, which = np.array([*map(value, indices)]), intervals[next(each.cells)]
                        edges = np.hstack([np.nan, value(cuts), np.nan])
                        if each.relation == relation and 0 <= which + 0 * at.sum() < len(edges) - 1:
                            cell, own = tuple(at.astype(int) - 1), edges[int(which) :]
                            ends[0, *cell] = np.fmax(ends[0, *cell], own[0])
                            ends[1, *cell] = np.fmin(ends[1, *cell], own[1])
        return {name: self._between(name, *ends) for name, ends in limits.items()}

    def _between(self, name: str, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Near the only limit if there is but one, and on its side of zero."""
        inside = np.where(np.isnan(upper), lower + 0.1 * np.abs(lower) + (lower == 0), np.nan)
        inside = np.where(np.isnan(lower), upper - 0.1 * np.abs(upper) - (upper == 0), inside)
        inside = np.where(np.isnan(lower + upper), inside, (lower + upper) / 2)
        kinds = (relation.value for relation, _ in self.known.defining[name])
        if any(isinstance(each, Call) and each.function in DISCRETE for each in kinds):
            inside = np.where(np.isnan(lower), np.floor(upper), np.floor(lower) + 1)
        return np.where(np.isnan(self.data.get(name, np.nan)), inside, np.nan)

    def _rewrites(self, original: syntax.Program) -> Iterator[Rewrite]:
        before, after = _by_line(original), _by_line(self.program)
        for line, reasons in sorted(self._reasons.items()):
            place = place_at(self.file, line)
            yield Rewrite(
                place.file, place.line, before[line], after.get(line, ""), "; ".join(reasons)
            )


def _data_for(parsed: syntax.Program, program: Program) -> Values:
    """A column is no data for a loop's counter, or for a variable that the program computes."""
    every = [relation for relation, _ in syntax.relations(parsed.data + parsed.model)]
    drawn, computed = ({r.target.name for r in every if r.operator == op} for op in ("~", "<-"))
    parents = {n for r in every for n in syntax.names_in(r.value, r.bounds, *r.target.indices)}
    needed = {n: value for n, value in program.lookalikes.items() if n not in drawn & parents}
    used = _names(parsed) | syntax.names_in(*parsed.declared.values())
    return {
        name: np.asarray(value, float)
        for name, value in (needed | program.data).items()
        if name in used and (name not in computed - drawn or np.isnan(value).any())
    }


def _expressions(relation: Relation) -> list[Expression]:
    return [relation.target, relation.value, relation.bounds or "0"]


def _names(program: syntax.Program) -> set[str]:
    """Of variables, and not of counters."""
    found: set[str] = set()
    for relation, loops in syntax.relations(program.data + program.model):
        used = syntax.names_in(*_expressions(relation), *(loop.over for loop in loops))
        found |= used - {loop.counter for loop in loops}
    return found


def _by_line(program: syntax.Program) -> dict[int, str]:
    lines: dict[int, dict[str, None]] = {}
    for relation, loops in syntax.relations(program.data + program.model):
        for loop in loops:
            lines.setdefault(loop.line, {})[f"for ({loop.counter} in {written(loop.over)})"] = None
        lines.setdefault(relation.line, {})[written(relation)] = None
    return {line: "; ".join(texts) for line, texts in lines.items()}
