"""A launcher's own side: import an engine once, then fork for each task.

Importing PyMC or NIMBLE takes seconds, and a fork gives each task a clean process without that
cost. Where forking is absent or unsafe, a launcher runs one task itself and ends. This runs as a
script, under the user's Python or the toolchain's.
"""

import importlib.util
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

FORKS = hasattr(os, "fork") and sys.platform != "darwin"


def load_harness() -> None:
    """Import this package alone: its neighbours in site-packages may be for another Python."""
    spec = importlib.util.spec_from_file_location(
        "harness", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["harness"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["harness"])


def serve(module: str) -> None:
    from harness.tasks.channel import Channel
    from harness.tasks.worker import work

    # The standard streams carry the messages, so nothing else may use them.
    parent = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    owner = os.getppid()
    importlib.import_module(module)
    while True:
        order = parent.receive()
        if not FORKS:
            threading.Thread(target=outlive_no_one, args=[owner], daemon=True).start()
        if not FORKS or not (child := os.fork()):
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


def outlive_no_one(owner: int) -> None:
    while os.getppid() == owner:
        time.sleep(0.2)
    end()


def end() -> NoReturn:
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    load_harness()
    with suppress(EOFError, ConnectionError):
        serve(sys.argv[1])
    end()
