"""Parse a BUGS program, and write it out again with every statement on the line that it had."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from harness.core.errors import FitError

TOKEN = re.compile(
    r"""(?P<skipped>\s+|\#.*|/\*(?s:.*?)\*/)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
    |(?P<name>[A-Za-z][\w.]*)
    |(?P<mark><-|[<>=!]=|&&|\|\||\*\*|%[^%\s]*%|.)""",
    re.VERBOSE | re.ASCII,
)
# From the loosest to the tightest, as in R. `!` and the signs go before their operand.
PRECEDENCE = ("|| |", "&& &", "!", "< <= > >= == !=", "+ -", "* /", "%*%", ":", "sign", "^ **")
LEVELS = {mark: level for level, marks in enumerate(PRECEDENCE) for mark in marks.split()}
MAX_LENGTH = 10**7


@dataclass(frozen=True)
class Name:
    name: str
    indices: "tuple[Expression | None, ...]" = ()  # None is an empty index


@dataclass(frozen=True)
class Call:
    """Operators are calls too, and so is a pair of brackets: `(`."""

    function: str
    arguments: "tuple[Expression | None, ...]"
    keywords: tuple[str, ...] = ()  # if any argument has one, as in NIMBLE's `sd = 2`


Expression = Name | Call | str  # a number keeps its text


@dataclass(frozen=True)
class Relation:
    line: int
    target: Name
    link: str  # as in `logit(p) <-`
    operator: str  # `~` or `<-`
    value: Expression
    bounds: Call | None = None  # `T(lower, upper)` truncates, and `I` or `C` censors

    def mapped(self, change: Callable[[Expression], Expression]) -> "Relation":
        """With this change made to every part of its right side, innermost first."""
        bounds = self.bounds and _within(self.bounds, change)
        assert bounds is None or isinstance(bounds, Call)
        return replace(self, value=mapped(self.value, change), bounds=bounds)


@dataclass(frozen=True)
class Loop:
    line: int
    counter: str
    over: Expression
    body: "tuple[Statement, ...]"


Statement = Relation | Loop


@dataclass(frozen=True)
class Program:
    model: tuple[Statement, ...]
    data: tuple[Statement, ...] = ()
    declared: dict[str, Name] = field(default_factory=dict)  # by `var`, with sizes for indices


def parse(text: str, file: str) -> Program:
    if len(text) > MAX_LENGTH:
        raise FitError(f"{file} has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
    parser = Parser(text, file)
    try:
        return parser.program()
    except RecursionError:
        raise FitError(f"{file}, line {parser.line}: this is nested too deeply.") from None


class Parser:
    def __init__(self, text: str, file: str) -> None:
        self._file, self._tokens, line = file, [], 1
        for found in TOKEN.finditer(text):
            if found.lastgroup != "skipped":
                self._tokens.append((found.lastgroup, found[0], line))
            line += found[0].count("\n")
        self._tokens += [("end", "", line)] * 2
        self._tokens.reverse()

    @property
    def line(self) -> int:
        return self._tokens[-1][2]

    def program(self) -> Program:
        declared = []
        if self._skip("var"):
            declared.append(self._name())
            while self._skip(","):
                declared.append(self._name())
            self._skip(";")
        data = self._block() if self._skip("data") else ()
        self._expect("model")
        self._skip(";")
        model = self._block()
        self._expect("", "the end of the file")
        return Program(model, data, {each.name: each for each in declared})

    def _block(self) -> tuple[Statement, ...]:
        self._expect("{")
        found = []
        while not self._skip("}"):
            if not self._skip(";"):
                found.append(self._statement())
        return tuple(found)

    def _statement(self) -> Statement:
        line = self.line
        if self._skip("for"):
            self._expect("(")
            counter = self._word()
            self._expect("in")
            over = self._expression()
            self._expect(")")
            body = self._block() if self._next() == "{" else (self._statement(),)
            return Loop(line, counter, over, body)
        link = self._word() if self._next(2) == "(" else ""
        target = self._bracketed_name() if link else self._name()
        if self._skip("<-") or self._skip("="):
            return Relation(line, target, link, "<-", self._expression())
        self._expect("~", "'~' or '<-'")
        value, bounds = self._call(self._word()), None
        if value.function in ("T", "I") and len(value.arguments) > 1:  # NIMBLE's spelling
            inner, lower, upper = (*value.arguments, None)[:3]
            if isinstance(inner, Call):
                value, bounds = inner, Call(value.function, (lower, upper))
        elif self._next() in ("T", "I", "C") and self._next(2) == "(":
            bounds = self._call(self._word())
            if len(bounds.arguments) != 2:
                raise FitError(f"{self._file}, line {line}: {bounds.function}(,) takes two limits.")
        return Relation(line, target, link, "~", value, bounds)

    def _expression(self, loosest: int = 0) -> Expression:
        found = self._operand()
        while self._next() != "!" and (level := LEVELS.get(self._next(), -1)) >= loosest:
            mark = self._take().replace("**", "^")
            found = Call(mark, (found, self._expression(level + (mark != "^"))))
        return found

    def _operand(self) -> Expression:
        if self._next() in ("-", "+", "!"):
            mark = self._take()
            return Call(mark, (self._expression(LEVELS["!" if mark == "!" else "sign"]),))
        if self._skip("("):
            inner = self._expression()
            self._expect(")")
            return Call("(", (inner,))
        if self._tokens[-1][0] == "number":
            return self._take()
        return self._call(self._word("a value")) if self._next(2) == "(" else self._name("a value")

    def _name(self, wanted: str = "a name") -> Name:
        name = self._word(wanted)
        return Name(name, self._list("]")[0] if self._skip("[") else ())

    def _bracketed_name(self) -> Name:
        self._expect("(")
        name = self._name()
        self._expect(")")
        return name

    def _call(self, function: str) -> Call:
        self._expect("(")
        return Call(function, ()) if self._skip(")") else Call(function, *self._list(")"))

    def _list(self, end: str) -> tuple[tuple[Expression | None, ...], tuple[str, ...]]:
        items: list[Expression | None] = []
        keywords = []
        while not items or self._skip(","):
            keywords.append(self._word() if self._next(2) == "=" else "")
            if keywords[-1]:
                self._take()
            items.append(None if self._next() in (",", end) else self._expression())
        self._expect(end)
        return tuple(items), tuple(keywords) if any(keywords) else ()

    def _word(self, wanted: str = "a name") -> str:
        if self._tokens[-1][0] != "name":
            raise self._unexpected(wanted)
        return self._take()

    def _next(self, ahead: int = 1) -> str:
        return self._tokens[-ahead][1]

    def _take(self) -> str:
        return self._tokens.pop()[1] if len(self._tokens) > 2 else ""

    def _skip(self, text: str) -> bool:
        if found := self._next() == text:
            self._take()
        return found

    def _expect(self, text: str, wanted: str = "") -> None:
        if not self._skip(text):
            raise self._unexpected(wanted or f"'{text}'")

    def _unexpected(self, wanted: str) -> FitError:
        found = f"there is '{self._next()[:40]}'" if self._next() else "the file ends"
        return FitError(f"{self._file}, line {self.line}: {found} where {wanted} should be.")


def parts(expression: Expression | None) -> Iterator[Expression]:
    """It, and everything within it."""
    waiting = [expression]
    while waiting:
        if (each := waiting.pop()) is not None:
            yield each
            if not isinstance(each, str):
                waiting += each.indices if isinstance(each, Name) else each.arguments


def names_in(*expressions: Expression | None) -> set[str]:
    return {part.name for each in expressions for part in parts(each) if isinstance(part, Name)}


def mapped(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    return change(_within(expression, change))


def _within(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    if isinstance(expression, Name):
        indices = tuple(each and mapped(each, change) for each in expression.indices)
        return replace(expression, indices=indices)
    if isinstance(expression, Call):
        arguments = tuple(each and mapped(each, change) for each in expression.arguments)
        return replace(expression, arguments=arguments)
    return expression


def relations(
    block: tuple[Statement, ...], loops: tuple[Loop, ...] = ()
) -> Iterator[tuple[Relation, tuple[Loop, ...]]]:
    """Each with the loops around it."""
    for each in block:
        yield from (
            relations(each.body, (*loops, each)) if isinstance(each, Loop) else [(each, loops)]
        )


def written(part: Expression | Relation | None) -> str:
    match part:
        case Name(name, indices):
            return f"{name}[{', '.join(map(written, indices))}]" if indices else name
        case Call("(", [inner]):
            return f"({written(inner)})"
        case Call(mark, [operand]) if mark in LEVELS and mark != "sign":
            return mark + written(operand)
        case Call(mark, [left, right]) if mark in LEVELS and mark != "sign":
            return (mark if mark in ":^" else f" {mark} ").join([written(left), written(right)])
        case Call(function, arguments, keywords):
            prefixes = [word and f"{word} = " for word in keywords] or [""] * len(arguments)
            return f"{function}({', '.join(map(str.__add__, prefixes, map(written, arguments)))})"
        case Relation(_, target, link, operator, value, bounds):
            left = f"{link}({written(target)})" if link else written(target)
            return f"{left} {operator} {written(value)} {written(bounds)}".strip()
    return part or ""


def text_of(program: Program) -> str:
    lines: dict[int, list[str]] = {1: []}

    def add(text: str, line: int = 0) -> None:
        lines.setdefault(max(line, next(reversed(lines))), []).append(text)

    def add_block(opening: str, block: tuple[Statement, ...], line: int = 0) -> None:
        add(f"{opening} {{", line)
        for each in block:
            if isinstance(each, Loop):
                add_block(f"for ({each.counter} in {written(each.over)})", each.body, each.line)
            else:
                add(f"{written(each)};", each.line)
        add("}")

    if program.declared:
        add(f"var {', '.join(map(written, program.declared.values()))};")
    if program.data:
        add_block("data", program.data)
    add_block("model", program.model)
    return "".join(" ".join(lines.get(line + 1, [])) + "\n" for line in range(max(lines)))
