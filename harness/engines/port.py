"""An implementation, and how the model's names map to its own."""

import importlib
from dataclasses import dataclass

from harness.core.naming import Naming
from harness.engines import ENGINES
from harness.engines.protocol import Engine, Implementation, Program
from harness.tasks.task import Workspace


@dataclass(frozen=True)
class Port:
    program: Program
    naming: Naming

    @property
    def engine(self) -> Engine:
        return ENGINES[self.program.engine]

    def load(self, workspace: Workspace) -> Implementation:
        workspace.progress("compiling" if self.engine.compiles else "loading")
        module = importlib.import_module(self.engine.module)
        own = (each for each in vars(module).values() if isinstance(each, type))
        (kind,) = (
            each
            for each in own
            if issubclass(each, Implementation) and each.__module__ == module.__name__
        )
        return kind(self.program, workspace)
