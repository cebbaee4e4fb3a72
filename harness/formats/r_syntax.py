"""The part of R's syntax in which data is written: literals, ranges and calls. Nothing is run."""

import re
from dataclasses import dataclass

from harness.core.errors import InputError

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
PLAIN = rf"\s*(?:-?{NUMBER}L?|NA)\s*"
# `run` is a vector of plain numbers. Most of a large file is one, so it is not taken apart here.
TOKEN = re.compile(
    rf"""(?P<skipped>[\s;]+|\#.*)
    |c\((?P<run>{PLAIN}(?:,{PLAIN})++)\)
    |(?P<number>{NUMBER})L?
    |(?P<name>[^\W\d][\w.]*|\.[\w.]*|`[^`\n]*`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<mark><-|.)""",
    re.VERBOSE,
)
RUN = "c of numbers"
CONSTANTS = {
    **{name: name for name in ("TRUE", "FALSE", "NA", "NaN", "Inf")},
    **{f"NA_{kind}_": "NA" for kind in ("integer", "real", "character")},
    "T": "TRUE",
    "F": "FALSE",
}


@dataclass(frozen=True)
class Call:
    function: str
    arguments: list[tuple[str, "Call | str"]]  # each with its name, or ""


class Tokens:
    """`kind` and `value` are those of the next token. `kind` is "end" when none is left."""

    def __init__(self, text: str) -> None:
        self._text, self._matches = text, TOKEN.finditer(text)
        self.kind = self.value = ""
        self.take()

    def take(self) -> str:
        taken = self.value
        found = next((each for each in self._matches if each.lastgroup != "skipped"), None)
        self.kind = found.lastgroup or "" if found else "end"
        self.value, self.position = (
            (found[self.kind], found.start()) if found else ("", len(self._text))
        )
        if self.kind == "text" or (self.kind == "name" and self.value[0] == "`"):
            self.value = re.sub(r"""\\(["'\\])""", r"\1", self.value[1:-1])
        return taken

    def skip(self, mark: str) -> bool:
        if found := (self.kind, self.value) == ("mark", mark):
            self.take()
        return found

    def expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise self.unexpected(f"'{mark}'")

    def line(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1

    def unexpected(self, wanted: str) -> InputError:
        found = "the file ends" if self.kind == "end" else f"there is '{self.value[:40]}'"
        return InputError(f"on line {self.line(self.position)}, {found} where {wanted} should be")

    def expression(self, start: tuple[str, str] | None = None) -> Call | str:
        """A cell's text, or a call. `start` is its first token, if that has been taken."""
        first = self._operand(start)
        return Call(":", [("", first), ("", self._operand())]) if self.skip(":") else first

    def _operand(self, start: tuple[str, str] | None = None) -> Call | str:
        if not start and self.kind in ("mark", "end"):
            sign = "-" if self.skip("-") else "" if self.skip("+") else None
            if sign is None or not (self.kind == "number" or self.value == "Inf"):
                raise self.unexpected("a value")
            return sign + self.take()
        kind, value = start or (self.kind, self.take())
        if kind == "run":
            return Call(RUN, [("", value)])
        if kind != "name":
            return value
        if self.skip("("):
            return Call(value, self._arguments())
        if value != "NULL" and value not in CONSTANTS:
            raise InputError(f"'{value[:40]}' is a name, and not a value")
        return CONSTANTS.get(value) or Call("c", [])

    def _arguments(self) -> list[tuple[str, Call | str]]:
        found: list[tuple[str, Call | str]] = []
        while not self.skip(")"):
            if found:
                self.expect(",")
            start = (self.kind, self.take()) if self.kind in ("name", "text") else None
            named = start is not None and self.skip("=")
            found.append(
                (start[1], self.expression()) if start and named else ("", self.expression(start))
            )
        return found
