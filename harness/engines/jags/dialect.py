"""What JAGS needs to have rewritten in WinBUGS's and OpenBUGS's programs."""

from dataclasses import replace

from harness.engines.bugs.syntax import Call, Expression, Name, Relation
from harness.engines.bugs.translation import Translator

FLAT = Call("dnorm", ("0", "1.0E-100"))  # it is constant to the last digit out to 10^40
NAMES = {"dggamma": "dgen.gamma"}


class ForJags(Translator):
    def steps(self) -> None:
        self.rewrite("JAGS needs the size of an array that it is to fill", self._sized)
        self.rewrite_expressions("JAGS has another name or form for it", _renamed)

    def _sized(self, relation: Relation) -> list[Relation]:
        target = relation.target
        if None not in target.indices or target.name in {*self.data, *self.program.declared}:
            return [relation]
        return [replace(relation, target=self.with_ranges(target))]


def _renamed(expression: Expression) -> Expression:
    match expression:
        case Call("dflat", []):
            return FLAT
        case Call("rank", [Name(name, [None]) as vector, position]) if position:
            return Call("sum", (Call("<=", (vector, Name(name, (position,)))),))
        case Call(function) if function in NAMES:
            return replace(expression, function=NAMES[function])
    return expression
