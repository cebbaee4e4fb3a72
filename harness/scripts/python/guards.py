"""Carry a script on past the statements that cannot run, without letting it guess."""

import ast
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

from harness.scripts.recording import Recorder
from harness.scripts.text import fits_a_model

MUTATORS = re.compile(
    r"append|extend|insert|update|pop|remove|sort|add|setdefault|fill|resize|put|clear|reverse"
    r"|set_\w+"
)
WRITERS = re.compile(r"write|save|dump|\.to_|\bopen\(|file *=")
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
LOOPS = (ast.For, ast.While)


class Unavailable(BaseException):
    """No `Exception`, so that a script's own handler cannot put something else in its place."""


class Lost:
    """In place of a value that was not worked out, such as a fit's draws. Any use of it raises."""

    def __init__(self, why: str) -> None:
        vars(self)["_why"] = why

    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise Unavailable(vars(self)["_why"])


ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor"
for _name in (
    *[
        "getattr",
        "setattr",
        "call",
        "getitem",
        "setitem",
        "iter",
        "len",
        "contains",
        "bool",
        "int",
        "float",
        "index",
        "neg",
        "abs",
    ],
    *[
        "str",
        "repr",
        "format",
        "fspath",
        "reduce_ex",
        "enter",
        "exit",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
        "invert",
        "round",
    ],
    *(side + name for name in ARITHMETIC.split() for side in ("", "r")),
):
    setattr(Lost, f"__{_name}__", Lost._refuse)


def recover(fault: BaseException, statement: int, peek: Callable[[], dict[str, Any]]) -> Lost:
    """What a guard calls. Once the capture is over, as in a model function, it guards nothing."""
    if Guards.active is None:
        raise fault
    return Guards.active.recover(fault, statement, peek())


class Guards:
    active: "Guards | None" = None

    def __init__(self, recorder: Recorder, namespace: dict[str, Any]) -> None:
        self._recorder, self._namespace = recorder, namespace
        self._statements: list[ast.stmt] = []
        self._functions: dict[str, ast.FunctionDef] = {}
        self._fitting: set[int] = set()  # the lines that have called an engine
        self.on_loss: Callable[[ast.stmt, str], None] = lambda statement, why: None
        namespace.update(_recover_=recover, _Unavailable_=Unavailable)
        Guards.active = self

    def compiled(self, code: str, path: Path) -> CodeType:
        """As far as it parses."""
        self._path, lines = path, code.split("\n")
        while True:
            try:
                tree = ast.parse("\n".join(lines))
                break
            except SyntaxError as error:
                line = min(error.lineno or 1, len(lines))
                if len(lines) == code.count("\n") + 1:
                    self._recorder.fail(
                        self._recorder.place(path, line), f"SyntaxError: {error.msg}"
                    )
                lines = lines[: line - 1]
        self._functions = {f.name: f for f in ast.walk(tree) if isinstance(f, ast.FunctionDef)}
        tree.body = self._guarded(tree.body, None, tolerant=True)
        return compile(ast.fix_missing_locations(tree), str(path), "exec")

    def last_line(self, error: BaseException, path: Path) -> int:
        frames = traceback.extract_tb(error.__traceback__)
        return next((f.lineno or 1 for f in reversed(frames) if f.filename == str(path)), 1)

    def note_fit(self) -> None:
        self._fitting.update(
            line
            for frame, line in traceback.walk_stack(None)
            if frame.f_code.co_filename == str(self._path)
        )

    def recover(self, fault: BaseException, index: int, local: dict[str, Any]) -> Lost:
        statement, recorder = self._statements[index], self._recorder
        why, text = str(fault), ast.unparse(statement)
        if not isinstance(fault, Unavailable):
            place = recorder.place(self._path, self.last_line(fault, self._path))
            why = recorder.fail(place, f"{type(fault).__name__}: {fault}")
        lost, known = Lost(why), self._namespace | local
        for name in self._changed_by(statement, broke=not isinstance(fault, Unavailable)):
            for other, value in self._namespace.items():  # an object may have several names
                if name in known and value is known[name] and _is_mutable(value):
                    self._namespace[other] = lost
        if WRITERS.search(text):
            recorder.view.spoil(_file_names(statement, known), why)
        own = range(statement.lineno, (statement.end_lineno or 0) + 1)
        called = (self._functions[n] for n in _called(statement) if n in self._functions)
        fits = any(fits_a_model(ast.unparse(each), "python") for each in (statement, *called))
        if fits and self._fitting.isdisjoint(own) and not isinstance(statement, SCOPES):
            recorder.refuse(recorder.place(self._path, statement.lineno), why)
        self._fitting.difference_update(own)
        self.on_loss(statement, why)
        return lost

    def _changed_by(self, statement: ast.stmt, *, broke: bool) -> set[str]:
        """A function of the script's that breaks leaves the rest of its work undone."""
        found = set(_mutated(statement))
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call) and broke):
            if function := self._functions.get(getattr(call.func, "id", "")):
                changed = {name for each in function.body for name in _mutated(each)}
                shared = (node for node in ast.walk(function) if isinstance(node, ast.Global))
                for name in (name for node in shared for name in node.names):
                    self._namespace[name] = Lost(self._recorder.failures[-1])
                passed = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
                found |= changed | (
                    passed if changed & {a.arg for a in function.args.args} else set()
                )
        return found

    def _guarded(
        self, block: list[ast.stmt], local: set[str] | None, *, tolerant: bool
    ) -> list[ast.stmt]:
        """`local` has the names of the function around it. A `tolerant` guard takes any error."""
        return [self._guard(statement, local, tolerant=tolerant) for statement in block]

    def _guard(self, statement: ast.stmt, local: set[str] | None, *, tolerant: bool) -> ast.stmt:
        self._statements.append(
            ast.copy_location(ast.parse(ast.unparse(statement)).body[0], statement)
        )
        index, inner = len(self._statements) - 1, list(_within(statement))
        targets = set(_assigned(statement)) | set(_mutated(statement)) & (local or set())
        returns = any(isinstance(node, ast.Return) for node in inner)
        leaves = any(
            isinstance(node, ast.Break | ast.Continue) for node in _within(statement, LOOPS)
        )
        if isinstance(statement, ast.FunctionDef):
            own = {each.arg for each in ast.walk(statement.args) if isinstance(each, ast.arg)}
            own |= {name for each in statement.body for name in _assigned(each)}
            statement.body = self._guarded(statement.body, own, tolerant=False)
        elif not isinstance(statement, SCOPES):
            handled = bool(getattr(statement, "handlers", None))
            for part in "body", "orelse", "finalbody":
                if block := getattr(statement, part, None):
                    within = tolerant and not (handled and part == "body")
                    setattr(statement, part, self._guarded(block, local, tolerant=within))
        if leaves or getattr(statement, "module", "") == "__future__":
            return statement
        imports = isinstance(statement, ast.Import | ast.ImportFrom) and local is not None
        caught = "(_Unavailable_, Exception)" if tolerant or imports else "_Unavailable_"
        recovery = f"_recover_(_fault_, {index}, locals)"
        action = f"return {recovery}" if returns else " = ".join([*sorted(targets), recovery])
        guard = ast.parse(f"try: pass\nexcept {caught} as _fault_: {action}").body[0]
        for node in ast.walk(guard):
            ast.copy_location(node, statement)
        assert isinstance(guard, ast.Try)
        guard.body = [statement]
        return guard


def _within(node: ast.AST, closed: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """It and its parts, but for what is in another scope or in a node of a `closed` kind."""
    yield node
    if not isinstance(
        node, (*SCOPES, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, *closed)
    ):
        for child in ast.iter_child_nodes(node):
            yield from _within(child, closed)


def _assigned(statement: ast.stmt) -> Iterator[str]:
    for node in _within(statement):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.alias(name, alias) if name != "*":
                yield alias or name.partition(".")[0]


def _mutated(statement: ast.stmt) -> Iterator[str]:
    for node in _within(statement):
        match node:
            case ast.Subscript(owner, _, ast.Store() | ast.Del()) | ast.Attribute(
                owner, _, ast.Store()
            ):
                yield _base(owner)
            case ast.Call(ast.Attribute(owner, method), _, keywords):
                if MUTATORS.fullmatch(method) or any(each.arg == "inplace" for each in keywords):
                    yield _base(owner)


def _base(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")


def _called(statement: ast.stmt) -> set[str]:
    return {_base(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}


def _is_mutable(value: object) -> bool:
    return not isinstance(value, int | float | str | tuple | type(sys) | None) and not callable(
        value
    )


def _file_names(statement: ast.stmt, known: dict[str, Any]) -> Iterator[str]:
    for node in ast.walk(statement):
        value = known.get(node.id) if isinstance(node, ast.Name) else getattr(node, "value", None)
        with suppress(Exception, Unavailable):
            if isinstance(value, str | Path) or hasattr(value, "writable"):
                yield str(getattr(value, "name", value))
