"""Samplers written in Python with NumPy and SciPy."""

import platform
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special  # nearly every sampler wants it, so the launcher imports it once

from harness.engines.handwritten import Handwritten, Settings
from harness.engines.protocol import Point, Program
from harness.execute.task import Workspace
from harness.usercode import function_in, load_module, native


class Engine(Handwritten):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        self.program = program
        self.versions = {
            "python": platform.python_version(),
            "numpy": np.__version__,
            "scipy": scipy.__version__,
        }
        self._module = load_module(Path(program.file))
        self.has_density = hasattr(self._module, "log_density")

    def chain(self, settings: Settings, rng: np.random.Generator) -> Any:
        # Code that draws from NumPy's global generator must be reproducible too.
        np.random.seed(rng.spawn(1)[0].integers(2**32))
        return function_in(self._module, "sample")(native(self.program.data), settings, rng)

    def log_density(self, point: Point) -> float:
        try:
            with np.errstate(all="ignore"):
                return float(self._module.log_density(native(self.program.data), native(point)))
        except ArithmeticError:  # Python's numbers raise where NumPy's give infinity
            return -np.inf
