"""One implementation, from its entry in the manifest to what its engine is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.errors import InputError
from harness.core.naming import Naming
from harness.engines import ENGINES
from harness.engines.fitting import FitRequest
from harness.engines.port import Port
from harness.engines.protocol import Program
from harness.project import schema
from harness.project.dataset import Dataset
from harness.project.own_data import OwnData
from harness.scripts.capture import Capture
from harness.tasks.cache import content_digest
from harness.tasks.task import Runtime, Task


@dataclass(frozen=True)
class Candidate:
    """One implementation, ready to fit."""

    spec: schema.ImplementationSpec
    request: FitRequest
    runtime: Runtime
    root: Path
    digests: dict[str, str]  # of the files that it needs, its own first
    own_data: OwnData | None = None  # unless it has the model's
    capture: Capture | None = None  # if it comes from a script

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self.digests)

    @property
    def monitors(self) -> list[str]:
        return self.capture.monitors if self.capture else []

    @property
    def identity(self) -> str:
        """The same for copies: one engine, bytes, options and data, under whatever file names."""
        port = self.request.port
        given = port.program.data, port.program.options, port.naming
        made = port.generated and [port.generated.text, self.own_data and self.own_data.values]
        return content_digest([self.spec.engine, made or list(self.digests.values()), *given])

    def task(self, function: Any, request: Any) -> Task[Any, Any]:
        """In the process that this implementation needs."""
        return Task(function, request, self.runtime, self.root, self.files, self.request.time_limit)


def port_of(
    model: schema.ModelSpec,
    spec: schema.ImplementationSpec,
    source: Dataset | Capture,
    inits: tuple[dict[str, Any], dict[str, Any]],
) -> Port:
    """`inits` are the model's and the implementation's."""
    reserved = {name: f"{name}_" for name in ENGINES[spec.engine].reserved & {*model.variables}}
    naming = Naming.of(model.variables, reserved | spec.rename, spec.derive, model.exchangeable)
    given = {naming.own(name): value for name, value in inits[0].items()} | inits[1]
    try:
        starts = {name: np.asarray(value, dtype=float) for name, value in given.items()}
    except (TypeError, ValueError):
        raise InputError("inits must be numbers or regular arrays of them.") from None
    if isinstance(source, Capture):
        file, data = source.file or source.place.file, {} if source.sealed else source.data
        options = source.options | spec.options
        program = Program(spec.engine, file, data, naming.outputs(), options, source.inits | starts)
        return Port(program, naming, source.generated)
    shift = ENGINES[spec.engine].counts_from == 0
    data = {
        name: np.asarray(value - 1) if shift and name in model.indices else value
        for name, value in source.values.items()
    }
    lookalikes = {name: data[header] for name, header in source.aliases.items()}
    renamed = {own: data.pop(name) for name, own in spec.rename.items() if name in data}
    renamed |= {own: lookalikes.pop(n) for n, own in spec.rename.items() if n in lookalikes}
    program = Program(
        spec.engine, spec.file, data | renamed, naming.outputs(), spec.options, starts, lookalikes
    )
    return Port(program, naming)
