"""What NIMBLE needs to have rewritten in a BUGS program. `classic.R` has what it lacks."""

from dataclasses import replace
from functools import partial, reduce

from harness.core.draws import Values
from harness.engines.bugs import syntax
from harness.engines.bugs.syntax import Call, Expression, Name, Relation
from harness.engines.bugs.translation import Translator
from harness.engines.nimble import ENGINE

NAMES = {
    **{"&&": "&", "||": "|", "dchisqr": "dchisq", "dggamma": "dgen_gamma"},
    **{"dgen.gamma": "dgen_gamma", "df": "dfisher", "ifelse": "bugs_ifelse", "sort": "bugs_sort"},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
KEYWORDS = {
    "dmnorm.vcov": ("dmnorm", ("mean", "cov")),
    "dmt": ("dmvt", ("mu", "prec", "df")),
}
FOLDS = {"sum": "+", "prod": "*", "max": "max", "min": "min"}


class ForNimble(Translator):
    def steps(self) -> None:
        self._run_data_block()
        self.rewrite_expressions("NIMBLE needs a length as a number", self._measured)
        counters = {
            loop.counter for _, loops in syntax.relations(self.program.model) for loop in loops
        }
        self.rewrite_expressions(
            "NIMBLE needs every index written out", partial(self._indexed, counters)
        )
        self.rewrite_expressions("NIMBLE has another name or form for it", _renamed)
        self.rewrite("NIMBLE has another form for truncation", _truncated)
        self.rewrite("NIMBLE takes a product of matrices for a matrix", _scalar_product)
        self.rewrite_expressions("NIMBLE reserves the name", _unreserved_name)
        self.data = unreserved(self.data)
        self.program = syntax.Program(self.program.model)

    def _run_data_block(self) -> None:
        for relation, _ in syntax.relations(self.program.data):
            if relation.operator == "~":
                raise self.refusal(relation.line, "only JAGS can draw data in a data block")
            self.make_constant(relation.target.name, "", relation.line)
            self.note(relation.line, "NIMBLE has no data block, so this was worked out for it")

    def _measured(self, expression: Expression) -> Expression:
        match expression:
            case Call("length", [Name(_, indices)]) if not syntax.names_in(*indices):
                return str(int(self.known.evaluate(expression, {})))
            case Call("length", [Name(name, indices)]) if None in indices:
                return str(self.known.shape(name)[indices.index(None)])
        return expression

    def _indexed(self, counters: set[str], part: Expression) -> Expression:
        scalars = counters | {"Inf", "TRUE", "FALSE"}
        if isinstance(part, Name) and (part.indices or part.name not in scalars):
            return self.with_ranges(part)
        return part


def _renamed(expression: Expression) -> Expression:
    match expression:
        case Call(function, arguments, []) if function in KEYWORDS:
            return Call(KEYWORDS[function][0], arguments, KEYWORDS[function][1])
        case Call("car.normal", arguments) if len(arguments) == 4:  # WinBUGS always centres it
            return Call("dcar_normal", (*arguments, "1"), ("", "", "", "", "zero_mean"))
        case Call("rank", [Name(name, [_]) as vector, position]):
            return Call("sum", (Call("<=", (vector, Name(name, (position,)))),))
        case Call("ranked", arguments):
            return Call("bugs_ranked", arguments)
        case Call(function, arguments) if function in FOLDS and len(arguments) > 1 + (
            function in ("max", "min")
        ):
            each = [
                Call(function, (one,)) if _is_array(one) else Call("(", (one,)) for one in arguments
            ]
            return Call("(", (reduce(lambda a, b: Call(FOLDS[function], (a, b)), each),))
        case Call(function) if function in NAMES:
            return replace(expression, function=NAMES[function])
    return expression


def unreserved(values: Values) -> Values:
    return {name + "_" * (name in ENGINE.reserved): value for name, value in values.items()}


def _unreserved_name(part: Expression) -> Expression:
    if isinstance(part, Name) and part.name in ENGINE.reserved:
        return Name(f"{part.name}_", part.indices)
    return part


def _is_array(expression: Expression | None) -> bool:
    return any(isinstance(each, Call) and each.function == ":" for each in syntax.parts(expression))


def _truncated(relation: Relation) -> list[Relation]:
    if not relation.bounds:
        return [relation]
    lower, upper = relation.bounds.arguments
    value = Call("T", (relation.value, lower or "-Inf", upper or "Inf"))
    return [replace(relation, value=value, bounds=None)]


def _scalar_product(relation: Relation) -> list[Relation]:
    """In a scalar's formula, each outermost product of matrices is a scalar too."""

    def summed(part: Expression) -> Expression:
        match part:
            case Call("%*%"):
                return Call("sum", (part,))
            case Call(function, arguments) if function in (
                *syntax.LEVELS,
                "(",
                "exp",
                "log",
                "sqrt",
            ):
                return replace(part, arguments=tuple(each and summed(each) for each in arguments))
        return part

    if _is_array(relation.target):
        return [relation]
    value = relation.value
    if relation.operator == "~" and isinstance(value, Call) and value.function != "dcat":
        arguments = tuple(each and summed(each) for each in value.arguments)
        return [replace(relation, value=replace(value, arguments=arguments))]
    return [replace(relation, value=summed(value))]
