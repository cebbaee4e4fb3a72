"""Samplers written in plain R."""

from typing import Any

import numpy as np

from harness.engines import rbridge
from harness.engines.handwritten import Handwritten, Settings
from harness.engines.protocol import Point, Program, new_seed
from harness.errors import FitError
from harness.execute.task import Workspace

rbridge.source("r.R")


class Engine(Handwritten):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        self.program = program
        self.versions = rbridge.versions()
        self._reads = workspace.reads
        rbridge.call("source_model", program.file)
        if not rbridge.call("defines", "sample"):
            raise FitError(f"{program.file} defines no function 'sample'.")
        self.has_density = bool(rbridge.call("defines", "log_density"))

    def chain(self, settings: Settings, rng: np.random.Generator) -> Any:
        asked = {name: value for name, value in vars(settings).items() if value is not None}
        result = rbridge.call("run_chain", self.program.data, asked, new_seed(rng))
        self._reads.update(rbridge.call("files_read"))
        if result["warmed_up_at"] is not None:
            settings.warmed_up_at = result["warmed_up_at"].item()
        return result["draws"]

    def log_density(self, point: Point) -> float:
        value = rbridge.call("log_density_at", self.program.data, point)
        self._reads.update(rbridge.call("files_read"))
        return float(value.item())
