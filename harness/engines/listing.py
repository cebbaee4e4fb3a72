"""The task that lists an implementation's variables, for matching them by name."""

import numpy as np

from harness.core.draws import Shapes
from harness.engines.port import Port
from harness.tasks.task import Workspace


def list_variables(port: Port, workspace: Workspace) -> tuple[Shapes, list[str], list[str]]:
    """Their shapes, the names of the parameters, and those of any predictions."""
    loaded = port.load(workspace)
    with np.errstate(all="ignore"):
        density = loaded.density(np.random.default_rng(0)) if port.engine.compiles else None
    if density is None:
        loaded.compile()
        shapes = loaded.shapes()
        return shapes, list(shapes), []
    outline = density.outline
    return outline.shapes, list(dict.fromkeys(outline.owners.tolist())), outline.predictions
