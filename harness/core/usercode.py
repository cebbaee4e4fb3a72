"""Load and call a user's Python code."""

import importlib
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.core.draws import Array
from harness.core.errors import InputError, describe, suggest


def load_module(file: Path) -> ModuleType:
    """Run the file's current text as a module that can import its neighbours and the project."""
    file = file.resolve()
    sys.path[:0] = [str(file.parent), str(Path.cwd())]
    module = ModuleType(f"user_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def function_in(module: ModuleType, name: str) -> Callable[..., Any]:
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        file = Path(str(module.__file__)).name
        raise InputError(f"{file} defines no function '{name}'. {suggest(name, functions)}")
    found: Callable[..., Any] = functions[name]
    return found


def load_function(reference: str) -> Callable[..., Any]:
    """The function named by `file.py:function`, relative to the working directory."""
    file, _, name = reference.rpartition(":")
    return function_in(load_module(Path(file)), name)


@contextmanager
def forgetting_imports(project: Path) -> Iterator[None]:
    """Undo a project's imports afterwards, so that a long-lived caller sees later edits."""
    path, modules, bytecode = sys.path[:], set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        for name in set(sys.modules) - modules:
            file = Path(getattr(sys.modules[name], "__file__", None) or "/")
            installed = "site-packages" in file.parts or name.startswith("harness")
            if file.is_relative_to(project) and not installed:
                del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = path, bytecode
        importlib.invalidate_caches()


@contextmanager
def attempt(consequence: str, notes: list[str]) -> Iterator[None]:
    """Turn a failure in the user's code into a note, so that the rest of the report survives."""
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        notes.append(f"{consequence}: {describe(error, Path.cwd())}")


def native(values: Mapping[str, Array], lookalikes: Mapping[str, Array] = {}) -> dict[str, Any]:
    """Copies for the user's code to keep, with scalars as Python numbers.

    A lookalike is given only to code that would otherwise get a `KeyError`.
    """

    class Data(dict[str, Any]):
        def __missing__(self, name: str) -> Any:
            return self.setdefault(name, native({name: lookalikes[name]})[name])

    copies = {name: array.copy() if array.ndim else array.item() for name, array in values.items()}
    return Data(copies) if lookalikes else copies
