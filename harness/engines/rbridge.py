"""An embedded R, and the passing of arrays to and from it. Importing this starts R."""

import re
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from rpy2 import rinterface
from rpy2.rinterface_lib import callbacks, embedded

from harness.errors import FitError

callbacks.consolewrite_print = callbacks.consolewrite_warnerror = sys.stdout.write
embedded.set_initoptions(("R", "--quiet", "--vanilla", "--no-echo"))
rinterface.initr(interactive=False)

_ours = rinterface.baseenv["new.env"](parent=rinterface.globalenv)


def source(name: str) -> None:
    """Load one of this folder's R files, out of the way of the user's names."""
    rinterface.baseenv["sys.source"](str(Path(__file__).with_name(name)), envir=_ours)


def call(function: str, *arguments: Any) -> Any:
    """Call one of our R functions. Values are converted, and environments pass as handles."""
    try:
        return _from_r(_ours[function](*map(_to_r, arguments)))
    except embedded.RRuntimeError as error:
        raise FitError(re.sub(r"\s*\n\s*", " ", str(error)).strip()) from None


def versions(*packages: str) -> dict[str, str]:
    found = {name: call("package_version_text", name)[0] for name in ("base", *packages)}
    return {"R": found.pop("base"), **found, "rpy2": version("rpy2")}


def _to_r(value: Any) -> Any:
    if isinstance(value, Mapping):
        return rinterface.baseenv["list"](**{name: _to_r(item) for name, item in value.items()})
    if isinstance(value, rinterface.Sexp):
        return value
    array = np.asarray(value)
    cells = array.ravel(order="F").tolist()
    if array.dtype.kind == "U":
        return rinterface.StrSexpVector(cells)
    if array.dtype.kind == "b":
        return rinterface.BoolSexpVector(cells)
    # Whole numbers go as doubles, like those typed in R: its integers overflow at 2^31.
    vector = rinterface.FloatSexpVector(cells)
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
        cells = np.frombuffer(rinterface.baseenv["as.vector"](value).memoryview()).copy()
        return cells.reshape(shape, order="F")
    return None if value is rinterface.NULL else value


source("rbridge.R")
