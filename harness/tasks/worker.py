"""One task inside its own process: capture its output, its error and the files it reads."""

import os
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.errors import describe
from harness.tasks.channel import Channel
from harness.tasks.inputs import Inputs
from harness.tasks.task import LOG, Receipt, Workspace


@dataclass(frozen=True)
class Order:
    """A task as a launcher gets it. Paths are text, which every version of Python pickles alike."""

    function: Any
    request: Any
    root: str
    files: tuple[str, ...]
    folders: tuple[str, str, str]  # as in `Workspace`
    stays: bool  # to answer calls, as a guest


def work(order: Order, parent: Channel) -> None:
    """Tell the parent each phase as text, and each question or answer as a `Receipt`."""
    root, (folder, scratch, builds) = Path(order.root), map(Path, order.folders)
    with (folder / LOG).open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.chdir(root)
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    sys.dont_write_bytecode = True

    def consult(question: object) -> Any:
        parent.send(Receipt(question))
        return parent.receive()

    workspace = Workspace(folder, scratch, builds, parent.send, consult=consult)
    inputs = Inputs(workspace, root, order.files)

    def attempt(function: Any, *arguments: Any, **named: Any) -> Receipt[Any]:
        try:
            return Receipt(function(*arguments, **named))
        except BaseException as error:
            traceback.print_exc()
            workspace.unrepeatable.add("it raised an error")
            return Receipt(error=describe(error, root))

    done = attempt(order.function, order.request, workspace)
    if order.stays:
        parent.send(Receipt(error=done.error))
        while call := parent.receive():
            method, arguments, named = call
            parent.send(attempt(method, done.value, *arguments, **named))
    Receipt(None if order.stays else done.value, done.error, inputs.digests()).save(folder)
