"""A baseline: a run's posteriors with their Monte Carlo errors, one line for each scalar."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from harness.store.files import read_record, replace_text

PerAspect = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]


class Scalar(BaseModel):
    """The knots and moments of `judge.features`. To change those is to change this format."""

    knots: Annotated[list[FiniteFloat], Field(min_length=13, max_length=13)]
    mean: PerAspect
    variance: PerAspect
    ess: Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=4, max_length=4)]


class ModelBaseline(BaseModel):
    dataset: str
    data_hashes: dict[str, str]
    ess_per_iteration: dict[str, float]
    scalars: dict[str, Scalar]


class Baseline(BaseModel):
    format: int = 1
    models: dict[str, ModelBaseline]


def read_baseline(path: Path) -> Baseline:
    return read_record(path, Baseline, "a baseline")


def update_baseline(path: Path, models: dict[str, ModelBaseline]) -> None:
    """Record these models, and keep any others that the file has."""
    kept = read_baseline(path).models if path.exists() else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_text(path, _layout(Baseline(models=kept | models).model_dump(), depth=4) + "\n")


def _layout(value: object, depth: int, indent: str = "") -> str:
    """JSON with a line for each key, down to `depth` levels."""
    if not (isinstance(value, dict) and value and depth):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    inner = indent + " "
    lines = (f"{inner}{_layout(k, 0)}: {_layout(v, depth - 1, inner)}" for k, v in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
