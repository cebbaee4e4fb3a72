"""The task that compares densities. It is kept apart from the work, which is slow to import."""

from dataclasses import dataclass

from harness.engines.fitting import ParameterDraws
from harness.runs.records import Densities
from harness.tasks.task import Workspace


@dataclass(frozen=True)
class DensityRequest:
    variables: list[str]
    exchangeable: list[list[str]]
    without: list[str]  # the implementations that are known to have no density, and are no guests
    draws: dict[str, ParameterDraws]  # of the implementations that have been fitted
    inferred: bool = False  # the variables were matched by name, and not listed


def compare_densities(request: DensityRequest, workspace: Workspace) -> Densities:
    from harness.checks.density.meeting import compare_all

    return compare_all(request, workspace)
