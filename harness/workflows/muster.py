"""Hold a model's fits until each has shown its shapes, so that a misfit runs no chain."""

import threading
from collections.abc import Collection

import numpy as np

from harness.core.draws import Draws, Shapes
from harness.core.layout import align
from harness.project.planner import ModelPlan


class Muster:
    def __init__(self, plan: ModelPlan, names: Collection[str]) -> None:
        self._plan, self._names = plan, [name for name in plan.candidates if name in names]
        self._shapes: dict[str, Shapes | None] = {}
        self._changed = threading.Condition()

    def arrive(self, name: str, shapes: Shapes | None) -> None:
        """None for a fit that has failed."""
        with self._changed:
            self._shapes.setdefault(name, shapes)
            self._changed.notify_all()

    def objection(self, name: str, shapes: Shapes) -> str:
        """Why this fit cannot be set beside the others, once all have arrived. Usually empty."""
        if any(self._plan.candidates[each].request.port.engine.stored for each in self._names):
            return ""  # their labels may decide how axes match
        self.arrive(name, shapes)
        with self._changed:
            self._changed.wait_for(lambda: len(self._shapes) == len(self._names))
        blanks = {
            each: Draws({variable: np.zeros((1, 1, *shape)) for variable, shape in own.items()})
            for each in self._names
            if (own := self._shapes[each])
        }
        return align(blanks, self._plan.spec.dims, self._plan.coords).misfits.get(name, "")
