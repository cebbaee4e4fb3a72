"""What the assessment of one model is given. Kept apart from it, so that it is quick to import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.checks.protocol import Scope
from harness.project.dataset import Dataset
from harness.project.schema import ModelSpec
from harness.runs.baseline import ModelBaseline
from harness.runs.records import Densities, Model
from harness.tasks.task import Workspace


@dataclass(frozen=True)
class Brief:
    name: str
    scope: Scope
    model: Model  # filled in as far as fitting knows
    failures: dict[str, str] = field(default_factory=dict)  # of implementations, and why
    densities: Densities = field(default_factory=Densities)
    fit_folders: dict[str, Path] = field(default_factory=dict)
    spec: ModelSpec | None = None
    dataset: Dataset | None = None
    coords: dict[str, list[Any]] = field(default_factory=dict)
    baseline: ModelBaseline | None = None


def assess_fits(brief: Brief, workspace: Workspace) -> Model:
    """The task that follows a model's fits."""
    from harness.core.layout import align
    from harness.engines.fitting import load_draws
    from harness.workflows.assess import assess

    workspace.progress("comparing")
    assert brief.spec
    fits = {name: load_draws(folder) for name, folder in brief.fit_folders.items()}
    return assess(brief, align(fits, brief.spec.dims, brief.coords), workspace.folder)
