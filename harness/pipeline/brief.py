"""What the assessment of one model is given. Kept apart from it, so that it is quick to import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.plan import schema
from harness.plan.dataset import Dataset
from harness.records import Model
from harness.store.baseline import ModelBaseline


@dataclass(frozen=True)
class Brief:
    name: str
    model: Model  # filled in as far as fitting knows; a fit that failed says so already
    false_alarms: float  # this model's share of the run's
    fit_folders: dict[str, Path] = field(default_factory=dict)
    spec: schema.Model | None = None
    dataset: Dataset | None = None
    coords: dict[str, list[Any]] = field(default_factory=dict)
    baseline: ModelBaseline | None = None
