import re
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Values
from harness.core.errors import FitError
from harness.core.source import read_source
from harness.engines import rbridge
from harness.engines.handwritten import Handwritten, Settings
from harness.engines.protocol import Program, new_seed
from harness.tasks.task import Workspace

rbridge.source(Path(__file__).with_suffix(".R"))


class RSampler(Handwritten):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
        self.versions = rbridge.versions()
        rbridge.watch(workspace)
        rbridge.call("source_model", program.file)
        if not rbridge.call("defines", "sample"):
            raise FitError(f"{program.file} defines no function 'sample'.")
        self.has_density = bool(rbridge.call("defines", "log_density"))
        code = " ".join(read_source(Path(file)) for file in rbridge.call("files_sourced"))
        needed = {n: column for n, column in program.lookalikes.items() if _needs(code, n)}
        self._data = rbridge.call("handle", program.data | needed)

    def chain(self, settings: Settings, rng: np.random.Generator) -> Any:
        asked = {name: value for name, value in vars(settings).items() if value is not None}
        result = rbridge.call("run_chain", self._data, asked, new_seed(rng))
        if result["warmed_up_at"] is not None:
            settings.warmed_up_at = result["warmed_up_at"].item()
        return result["draws"]

    def log_density(self, point: Values) -> float:
        return float(rbridge.call("log_density_at", self._data, point).item())


def _needs(code: str, name: str) -> bool:
    """Whether R code looks this name up in a list, or uses it with no definition of its own."""
    word = re.escape(name)
    looked_up = re.search(rf"""\$\s*{word}\b|\[\[\s*["']{word}["']""", code)
    return bool(looked_up or not re.search(rf"(?<![\w.]){word}\s*(<-|=(?!=))", code))
