"""Opening files, and naming the file in whatever goes wrong with it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from harness.core.errors import InputError

Opener = Callable[[], TextIO]


class FileError(InputError):
    """A refusal that already names its file."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put `path` in front of any refusal from the block that does not yet name a file."""
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{path}: {error}") from error
    except UnicodeDecodeError as error:
        raise FileError(
            f"{path}: This is not UTF-8 text. Save it again as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from error
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}.") from error


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Refuse a binary file whose library fails, as damage makes it do in almost any way."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = f"{error!r:.100}"
        raise InputError(f"This is not {kind}, or it is damaged or cut off ({cause}).") from error


def open_text(path: Path, encoding: str = "utf-8-sig") -> TextIO:
    return path.open(encoding=encoding)


def encoding_of(path: Path) -> str:
    """One of those that Excel and R save in."""
    from charset_normalizer import from_path

    found = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf).best()
    return found.encoding if found and found.encoding != "utf_8" else "utf-8-sig"


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"The file holds {size:,} bytes, and the limit is {limit // 10**6:,} MB.")
