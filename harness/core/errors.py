"""The errors that users see as a message, never as a traceback."""

import os
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from harness.core.folders import PACKAGE
from harness.core.source import ORIGINS, relocated


class InputError(Exception):
    """Bad usage or input. The message names the file, the place and the cause."""


class FitError(Exception):
    """One implementation gave no usable result. The others carry on."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Finish an error about an unknown name with its near match, or else with what there is."""
    names = list(known)
    by_case = {other.casefold(): other for other in names}
    if near := get_close_matches(name.casefold(), by_case, n=1):
        return f"Did you mean '{by_case[near[0]]}'?"
    return f"Found: {listing(names)}." if names else "There are none."


def listing(names: Iterable[str], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def joined(names: Iterable[str]) -> str:
    """Join names for a sentence: `a, b and c`."""
    shown = list(names)
    *most, last = shown if len(shown) <= 4 else [*shown[:3], f"{len(shown) - 3} others"]
    return f"{', '.join(most)} and {last}" if most else last


def describe(error: BaseException, project: Path) -> str:
    """An error's own message, with the line of the user's code that it came through."""
    if isinstance(error, InputError | FitError):
        return relocated(str(error))
    message = f"{type(error).__name__}: {error}".partition("Stack backtrace:")[0].strip()  # Rust's
    if frame := users_frame(traceback.extract_tb(error.__traceback__), project):
        return f"{os.path.relpath(frame.filename, project)}, line {frame.lineno}: {message}"
    return relocated(message)


def users_frame(frames: traceback.StackSummary, project: Path) -> traceback.FrameSummary | None:
    """The innermost one that is in no library."""
    return next((frame for frame in reversed(frames) if is_users(project / frame.filename)), None)


def is_users(file: Path) -> bool:
    libraries = PACKAGE, Path(os.__file__).parent
    installed = "site-packages" in file.parts or any(map(file.is_relative_to, libraries))
    return not installed and str(file) not in ORIGINS and file.is_file()
