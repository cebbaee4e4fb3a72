"""Load a JSON file, plain or zipped as in posteriordb."""

import json
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.formats.files import check_bytes


def is_json(path: Path) -> bool:
    return path.name.lower().endswith((".json", ".json.zip"))


def load_json(path: Path, max_bytes: int) -> Any:
    check_bytes(path.stat().st_size, max_bytes)
    content = _unzip(path, max_bytes) if path.suffix.lower() == ".zip" else path.read_bytes()
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"The JSON is invalid or cut off at {place}: {error.msg}.") from error
    except RecursionError as error:
        raise InputError("The JSON is nested too deeply.") from error
    except ValueError as error:  # a number of thousands of digits, or bytes that are no text
        raise InputError(f"The JSON cannot be read: {error!s:.100}.") from error


def _unzip(path: Path, max_bytes: int) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.endswith(".json") and not member.filename.startswith("__MACOSX")
            ]
            if len(members) != 1:
                raise InputError(f"The archive should hold one JSON file, not {len(members)}.")
            check_bytes(members[0].file_size, max_bytes)
            return archive.read(members[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"The zip archive is damaged or cut off ({error}).") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name.strip() for name, _ in pairs).items():
        if count > 1:
            raise InputError(f"The entry '{name}' appears twice.")
    return {name.strip(): value for name, value in pairs}
