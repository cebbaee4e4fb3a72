"""A baseline: a run's posteriors with their Monte Carlo errors, one line for each scalar."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from harness.core.draws import Array
from harness.runs.files import read_record, replace_text

PRODUCT_STEP = 0.02

PerAspect = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]


class Scalar(BaseModel):
    """The knots and moments of `core.features`. To change those is to change this format."""

    knots: Annotated[list[FiniteFloat], Field(min_length=13, max_length=13)]
    mean: PerAspect
    variance: PerAspect
    ess: Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=4, max_length=4)]


class Dependence(BaseModel):
    """The mean product of each two scalars' scores, which is nearly their rank correlation."""

    scalars: list[str]
    ess: Annotated[int, Field(gt=0)]
    products: str  # the lower triangle in `PRODUCT_STEP`s: signed bytes, deflated, in Base64

    @classmethod
    def of(cls, scalars: list[str], matrix: Array, ess: int) -> Self:
        steps = np.round(matrix[np.tril_indices(len(matrix), -1)] / PRODUCT_STEP).astype(np.int8)
        return cls(
            scalars=scalars, ess=ess, products=b64encode(zlib.compress(steps.data, 9)).decode()
        )

    def matrix(self) -> Array:
        lower = np.zeros((len(self.scalars),) * 2)
        cells = zlib.decompressobj().decompress(b64decode(self.products), lower.size + 1)
        lower[np.tril_indices(len(lower), -1)] = np.frombuffer(cells, np.int8) * PRODUCT_STEP
        return lower + lower.T

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            self.matrix()
        except (ValueError, zlib.error) as error:
            raise ValueError("the products are damaged") from error
        return self


class ModelBaseline(BaseModel):
    dataset: str
    data_hashes: dict[str, str]
    ess_per_iteration: dict[str, float]
    digits: int | None = None  # to which its constants are known
    scalars: dict[str, Scalar]
    dependence: Dependence | None = None


class Baseline(BaseModel):
    format: int = 1
    models: dict[str, ModelBaseline]


def read_baseline(path: Path) -> Baseline:
    return read_record(path, Baseline, "a baseline")


def update_baseline(
    path: Path, models: dict[str, ModelBaseline], drop: Collection[str] = ()
) -> None:
    """Record these models, and keep the others that the file has unless they are to be dropped."""
    recorded = read_baseline(path).models if path.exists() else {}
    kept = {name: model for name, model in recorded.items() if name not in drop}
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_text(
        path, _layout(Baseline(models=kept | models).model_dump(exclude_none=True), depth=4) + "\n"
    )


def _layout(value: object, depth: int, indent: str = "") -> str:
    """JSON with a line for each key, down to `depth` levels."""
    if not (isinstance(value, dict) and value and depth):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    inner = indent + " "
    lines = (f"{inner}{_layout(k, 0)}: {_layout(v, depth - 1, inner)}" for k, v in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
