import platform
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special  # nearly every sampler wants it, so the launcher imports it once

from harness.core.draws import Values
from harness.core.usercode import function_in, load_module, native
from harness.engines.handwritten import Handwritten, Settings
from harness.engines.protocol import Program
from harness.tasks.task import Workspace


class PythonSampler(Handwritten):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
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
        return function_in(self._module, "sample")(self._data(), settings, rng)

    def log_density(self, point: Values) -> float:
        return float(self._module.log_density(self._data(), native(point)))

    def _data(self) -> dict[str, Any]:
        return native(self.program.data, self.program.lookalikes)
