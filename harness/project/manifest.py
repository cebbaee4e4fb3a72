"""Find a project's manifest, read it, and say what is wrong with it."""

import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from harness.core.errors import InputError, suggest
from harness.core.folders import PACKAGE
from harness.formats.files import reading
from harness.project import schema

NAME = "harness.toml"


@dataclass(frozen=True)
class Project:
    path: Path
    manifest: schema.Manifest

    @property
    def root(self) -> Path:
        return self.path.parent

    def select(self, names: Iterable[str]) -> dict[str, schema.ModelSpec]:
        names, models = list(names), self.manifest.models
        for name in names:
            if name != "all" and name not in models:
                raise InputError(f"{self.path} has no model '{name}'. {suggest(name, models)}")
        return models if "all" in names or not names else {name: models[name] for name in names}

    def refuse(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.path}: {key}: {cause}")

    def require_known(self, key: str, names: Iterable[str], known: Collection[str]) -> None:
        for name in names:
            if name not in known:
                raise self.refuse(key, f"'{name}' is unknown. {suggest(name, known)}")


def documented_models() -> Path:
    """The manifest inside the wheel, or the repository's own in a checkout."""
    packaged = PACKAGE / "documented" / NAME
    return packaged if packaged.exists() else PACKAGE.parent / NAME


def open_project(path: Path | None = None) -> Project:
    if path is None:
        nearest = (folder / NAME for folder in (Path.cwd(), *Path.cwd().parents))
        path = next(filter(Path.is_file, nearest), None) or documented_models()
    path = (path / NAME if path.is_dir() else path).resolve()
    with reading(path):
        try:
            text = path.read_text(encoding="utf-8-sig")
            return Project(path, schema.Manifest.model_validate(tomllib.loads(text)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{error}.") from error
        except ValidationError as error:
            # A misspelt key also shows as a missing one, and the spelling is the better clue.
            problems = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            raise InputError(_explain(problems[0])) from error


def _explain(problem: ErrorDetails) -> str:
    place, kind = problem["loc"], problem["type"]
    key = ".".join(map(str, place))
    if kind == "extra_forbidden":
        return f"{key}: unknown key. {suggest(str(place[-1]), _keys_at(place[:-1]))}"
    if kind == "missing":
        return f"{key}: this key is required."
    if kind == "string_pattern_mismatch" and ":" in problem["ctx"]["pattern"]:
        return f'{key}: write this as "file.py:function".'
    if kind == "value_error":
        return f"{key}: {problem['ctx']['error']}"
    hint = ""
    if kind == "literal_error":
        hint = suggest(str(problem["input"]), problem["ctx"]["expected"].split("'")[1::2])
    shown = "" if isinstance(problem["input"], dict) else f", not {problem['input']!r}"
    return f"{key}: {problem['msg']}{shown}. {hint if hint.startswith('Did') else ''}".strip()


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    """The keys that the section at this place in the manifest may have."""
    kind: Any = schema.Manifest
    for step in place:
        is_section = isinstance(kind, type) and issubclass(kind, schema.Section)
        kind = kind.model_fields[str(step)].annotation if is_section else get_args(kind)[-1]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return list(kind.model_fields)
