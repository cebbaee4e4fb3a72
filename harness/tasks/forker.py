"""A launcher's own side: import an engine once, then fork for each task.

Importing PyMC or NIMBLE takes seconds, and a fork gives each task a clean process without that
cost. This runs as a script, under the user's Python or the toolchain's.
"""

import importlib.util
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path


def load_harness() -> None:
    """Import this package alone: its neighbours in site-packages may be for another Python."""
    spec = importlib.util.spec_from_file_location(
        "harness", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["harness"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["harness"])


def serve(parent: Connection, module: str) -> None:
    from harness.tasks.worker import work

    importlib.import_module(module)
    owner = os.getppid()
    while True:
        order = parent.recv()
        child = os.fork()
        if not child:
            try:
                work(order, parent)
                os._exit(0)
            finally:
                os._exit(1)
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            time.sleep(0.02)
            if os.getppid() != owner:
                return
        parent.send(os.waitstatus_to_exitcode(ended[1]))


if __name__ == "__main__":
    load_harness()
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])), sys.argv[2])
    os.killpg(0, signal.SIGKILL)
