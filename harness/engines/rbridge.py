"""An embedded R, and the passing of arrays to and from it. Importing this starts R."""

import re
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from rpy2 import rinterface
from rpy2.rinterface_lib import callbacks, embedded

from harness.core.errors import FitError
from harness.tasks.task import Workspace

callbacks.consolewrite_print = callbacks.consolewrite_warnerror = sys.stdout.write
embedded.set_initoptions(("R", "--quiet", "--vanilla", "--no-echo"))
rinterface.initr(interactive=False)

_ours = rinterface.baseenv["new.env"](parent=rinterface.globalenv)
_watchers: list[Workspace] = []


def source(path: Path) -> None:
    """Load one of our R files, out of the way of the user's names."""
    rinterface.baseenv["sys.source"](str(path), envir=_ours)


def watch(workspace: Workspace) -> None:
    """Tell the workspace, from now on, what the user's R code consults."""
    _watchers.append(workspace)


def call(function: str, *arguments: Any) -> Any:
    """Call one of our R functions. Values are converted, and environments pass as handles."""
    try:
        return _from_r(_ours[function](*map(_to_r, arguments)))
    except embedded.RRuntimeError as error:
        raise FitError(re.sub(r"\s*\n\s*", " ", str(error)).strip()) from None
    finally:
        for workspace in _watchers:
            workspace.reads.update(_ours["files_read"])
            workspace.unrepeatable.update(_ours["unseen_uses"])


def for_r(function: Callable[..., Any]) -> Any:
    """A function that R can call."""

    def converting(*arguments: Any) -> Any:
        answer = function(*map(_from_r, arguments))
        return rinterface.NULL if answer is None else _to_r(answer)

    return rinterface.rternalize(converting)


def versions(*packages: str) -> dict[str, str]:
    found = {name: call("package_version_text", name)[0] for name in ("base", *packages)}
    return {"R": found.pop("base"), **found, "rpy2": version("rpy2")}


def _to_r(value: Any) -> Any:
    if isinstance(value, Mapping):
        return rinterface.baseenv["list"](**{name: _to_r(item) for name, item in value.items()})
    if isinstance(value, rinterface.Sexp):
        return value
    array = np.asarray(value)
    cells = array.ravel(order="F")
    if array.dtype.kind == "U":
        return rinterface.StrSexpVector(cells.tolist())
    if array.dtype.kind == "b":
        vector = rinterface.BoolSexpVector(cells.tolist())
    else:  # whole numbers go as doubles, like those typed in R: its integers overflow at 2^31
        vector = rinterface.FloatSexpVector.from_memoryview(cells.astype(float).data)
    return _ours["shaped"](vector, rinterface.IntSexpVector(array.shape))


def _from_r(value: Any) -> Any:
    if isinstance(value, rinterface.ListSexpVector):
        names = value.names or ()
        return {name: _from_r(item) for name, item in zip(names, value, strict=False)}
    if isinstance(value, rinterface.StrSexpVector):
        return list(value)
    if isinstance(value, rinterface.IntSexpVector | rinterface.BoolSexpVector):
        value = _ours["as_double"](value)  # so that NA becomes NaN
    if isinstance(value, rinterface.FloatSexpVector):
        shape = tuple(rinterface.baseenv["dim"](value) or (len(value),))
        vector = rinterface.baseenv["as.vector"](value)
        cells = np.frombuffer(vector.memoryview() if len(vector) else b"").copy()
        return cells.reshape(shape, order="F")
    return None if value is rinterface.NULL else value


source(Path(__file__).with_suffix(".R"))
