"""The errors that users see as a message, never as a traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from harness.folders import PACKAGE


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


def describe(error: BaseException, project: Path) -> str:
    """An error's own message, with the line of the user's code that it came through."""
    if isinstance(error, InputError | FitError):
        return str(error)
    message = f"{type(error).__name__}: {error}".strip()
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        ours = file.is_relative_to(PACKAGE) or "site-packages" in file.parts
        if file.is_relative_to(project) and not ours:
            return f"{file.relative_to(project)}, line {frame.lineno}: {message}"
    return message
