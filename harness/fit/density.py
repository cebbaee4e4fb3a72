"""The tasks that find points, and evaluate an implementation's log density at them."""

from dataclasses import dataclass

import numpy as np

from harness.draws import Array
from harness.engines.protocol import Point
from harness.execute.task import Workspace
from harness.fit.port import Port

STARTS = 3
MAX_VARIABLES = 8  # whose extreme draws are tried


@dataclass(frozen=True)
class DensityRequest:
    port: Port
    points: list[Point]


def log_densities(request: DensityRequest, workspace: Workspace) -> list[float]:
    workspace.progress("evaluating")
    engine = request.port.load(workspace)
    return [engine.log_density(request.port.own_point(point)) for point in request.points]


def starting_points(port: Port, workspace: Workspace) -> list[Point]:
    workspace.progress("evaluating")
    engine = port.load(workspace)
    rng = np.random.default_rng(0)
    points = [engine.starting_point(rng) for _ in range(STARTS)]
    parameters = engine.parameters(points[0])
    return [port.shared_point(point, parameters) for point in points] if parameters else []


def points_from_draws(values: dict[str, Array], rng: np.random.Generator) -> list[Point]:
    """A typical draw, then each variable's lowest and highest, where supports would differ."""
    rows = {name: array.reshape(-1, *array.shape[2:]) for name, array in values.items()}
    if not rows:
        return []
    flat = [array.reshape(len(array), -1) for array in rows.values()][:MAX_VARIABLES]
    chosen = [int(rng.integers(len(flat[0])))]
    for array in flat:
        chosen += [int(array.min(axis=1).argmin()), int(array.max(axis=1).argmax())]
    return [{name: array[row] for name, array in rows.items()} for row in dict.fromkeys(chosen)]
