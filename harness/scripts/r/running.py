"""Run a script in the embedded R, and answer what its hooks ask of the recorder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Values
from harness.engines import rbridge
from harness.scripts.capture import Capture, ScriptRequest, Transcript
from harness.scripts.recording import Recorder
from harness.scripts.text import FITS, code_of
from harness.tasks.task import Workspace

PARTS = ("guards.R", "surroundings.R", "engines.R", "nimble.R", "loader.R")
NIMBLE_END = """
base::load(ATTACHMENT, globalenv())
.restore()
"""


def run(request: ScriptRequest, workspace: Workspace) -> Transcript:
    workspace.progress("running")
    recorder = Recorder(request, workspace)
    for part in PARTS:
        rbridge.source(Path(__file__).with_name(part))
    rbridge.watch(workspace)
    file = str(recorder.view.absolute(request.file))
    with recorder.view:
        asked = {name: rbridge.for_r(answer) for name, answer in _answers(recorder).items()}
        arguments = np.array(request.arguments, str)
        drew = rbridge.call("run_script", file, arguments, request.salt, FITS["r"], asked)
    recorder.drew_random_numbers = bool(drew)
    return recorder.transcript()


def load(reference: str, offered: dict[str, str], workspace: Workspace) -> dict[str, object]:
    workspace.progress("loading")
    for part in PARTS:
        rbridge.source(Path(__file__).with_name(part))
    rbridge.watch(workspace)
    found = rbridge.call("call_loader", *reference.rsplit(":", 1), offered)
    return {**_values(found["numbers"]), **found["labels"]}


def _answers(recorder: Recorder) -> dict[str, Callable[..., Any]]:
    """R gives text as lists of it, and numbers as arrays."""
    view = recorder.view

    def place(at: dict[str, Any]) -> Any:
        return recorder.place(at["file"][0], int(at["line"].item()))

    def record(at: dict[str, Any], fit: dict[str, Any]) -> int:
        call, engine = place(at), fit["engine"][0]
        rest: dict[str, Any] = {
            "data": _values(fit.get("data")),
            "inits": _values(fit.get("inits")),
            "monitors": fit.get("monitors") or [],
            "options": {n: v.item() for n, v in _values(fit.get("options")).items()},
        }
        text = "\n".join(fit.get("text") or [])
        if engine != "nimble":
            return recorder.add(
                recorder.program(call, engine, "".join(fit.get("file") or []), text, **rest)
            )
        objects = Path(fit["objects"][0]).read_bytes()
        generated = recorder.generated(".R", text + NIMBLE_END, call, objects)
        return recorder.add(Capture(call, engine, generated=generated, **rest))

    return {
        "locate": lambda path, mode: view.locate(path[0], mode[0]),
        "folder": lambda path: view.folder(path[0]),
        "real": lambda path: str(view.real(path[0])),
        "code": lambda path: code_of(Path(view.locate(path[0])), "r").split("\n"),
        "spoilt": lambda path: view.spoilt.get(Path(path[0]).name, ""),
        "spoil": lambda names, why: view.spoil(names, why[0]),
        "fail": lambda at, cause: recorder.fail(place(at), " ".join(cause[0].split())),
        "refuse": lambda at, why: recorder.refuse(place(at), why[0]),
        "name": lambda file: recorder.name_of(file[0]),
        "calls": lambda: recorder.calls,
        "record": record,
        "monitor": lambda position, names: recorder.monitor(int(position.item()), names),
    }


def _values(found: dict[str, Any] | None) -> Values:
    """Each comes with whether R holds it as a scalar."""
    each = (found or {}).items()
    return {n: _whole(v["cells"].reshape(()) if v["scalar"] else v["cells"]) for n, v in each}


def _whole(array: Any) -> Any:
    return (
        array.astype(np.int64) if (np.abs(array) < 2**53).all() and not (array % 1).any() else array
    )
