"""Hold a model's fits until each has shown its shapes, so that a misfit runs no chain."""

import threading
from collections.abc import Collection
from concurrent.futures import Future

import numpy as np

from harness.core.draws import Draws, Shapes
from harness.core.layout import align
from harness.project.planner import ModelPlan


class Muster:
    def __init__(self, plan: ModelPlan, names: Collection[str]) -> None:
        self._plan = plan
        self._shapes: dict[str, Shapes | None] = {}
        self._objections = {name: Future[str]() for name in plan.candidates if name in names}
        self._lock = threading.Lock()
        if any(plan.candidates[name].request.port.engine.stored for name in names):
            self._release({})  # their labels may decide how axes match

    def arrive(self, name: str, shapes: Shapes | None) -> Future[str]:
        """Why this fit cannot be set beside the others, once all have arrived. Usually empty.

        `shapes` is None for a fit that has failed.
        """
        with self._lock:
            self._shapes.setdefault(name, shapes)
            if len(self._shapes) == len(self._objections) and not self._objections[name].done():
                misfits: dict[str, str] = {}
                try:
                    misfits = self._misfits()
                finally:  # no fit may wait for ever
                    self._release(misfits)
        return self._objections[name]

    def _misfits(self) -> dict[str, str]:
        blanks = {
            name: Draws({variable: np.zeros((1, 1, *shape)) for variable, shape in own.items()})
            for name in self._objections
            if (own := self._shapes[name])
        }
        return align(blanks, self._plan.spec.dims, self._plan.coords).misfits if blanks else {}

    def _release(self, misfits: dict[str, str]) -> None:
        for name, objection in self._objections.items():
            objection.set_result(misfits.get(name, ""))
