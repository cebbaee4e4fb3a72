"""An implementation, and how the model's names map to its own."""

import importlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

from harness.core.naming import Naming
from harness.core.source import ORIGINS, Place
from harness.engines import ENGINES
from harness.engines.protocol import Engine, Implementation, Program
from harness.tasks.task import Workspace


@dataclass(frozen=True)
class Generated:
    """A model file that we made of a script."""

    suffix: str
    text: str  # in which the word ATTACHMENT stands for the attachment's path
    attachment: bytes
    origins: list[Place]  # of each line

    def write(self, folder: Path) -> str:
        file = folder.resolve() / f"captured{self.suffix}"
        (attachment := file.with_suffix(".bin")).write_bytes(self.attachment)
        path = json.dumps(attachment.as_posix(), ensure_ascii=False)
        file.write_text(
            self.text.replace("ATTACHMENT", path) if self.attachment else self.text, "utf-8"
        )
        ORIGINS[str(file)] = self.origins
        return str(file)


@dataclass(frozen=True)
class Port:
    program: Program
    naming: Naming
    generated: Generated | None = None  # in place of the program's file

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
        file = self.generated.write(workspace.scratch) if self.generated else self.program.file
        return kind(replace(self.program, file=file), workspace)
