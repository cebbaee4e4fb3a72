"""The command line. Commands import what they need when called, so that `--help` is instant."""

import os
import signal
import sys
import traceback

from harness.core.errors import FitError, InputError
from harness.core.folders import cache_folder


def main() -> None:
    from harness.cli.commands import app

    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        app(prog_name="harness")
    except Interrupted as stop:
        print("Stopped. Finished fits are kept for next time.", file=sys.stderr, flush=True)
        os._exit(128 + stop.args[0])  # without waiting for a download in another thread
    except (InputError, FitError) as error:
        _refuse(str(error))
    except OSError as error:
        unknown = f"the output folder or the cache ({cache_folder()})"
        place = error.filename2 or error.filename or unknown
        _refuse(f"{place}: {error.strerror or error}.")
    except Exception:  # a fault of ours: Python's own status, 1, would read as a difference
        traceback.print_exc()
        sys.exit(3)


class Interrupted(BaseException):
    """Not a KeyboardInterrupt, which Typer would swallow."""


def _interrupt(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # let the clean-up finish
    raise Interrupted(number)


def _refuse(message: str) -> None:
    from harness.report.words import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
