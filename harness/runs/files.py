"""Write a file so that it is never seen half-written, and read a versioned one."""

import json
import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from harness.core.errors import InputError
from harness.formats.files import reading

Record = TypeVar("Record", bound=BaseModel)


def replace_text(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_record(path: Path, kind: type[Record], what: str) -> Record:
    with reading(path):
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
        except json.JSONDecodeError as error:
            raise InputError(f"This is not {what}, or it is damaged: {error}.") from error
        version = content.get("format") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise InputError(f"This is not {what}: it has no format number.")
        if version > kind.model_fields["format"].default:
            raise InputError(f"This has format {version}. Upgrade posterior-harness to read it.")
        try:
            return kind.model_validate(content)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise InputError(f"This is not {what}: {place}: {problem['msg']}.") from error
