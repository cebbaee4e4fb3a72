"""The task that stands in for a fit when an implementation is a file of draws."""

from pathlib import Path

from harness.execute.task import Workspace
from harness.fit.port import Port
from harness.fit.sampling import Fit, save_draws
from harness.readers.draws import read_draws


def read(port: Port, workspace: Workspace) -> Fit:
    workspace.progress("reading")
    draws = read_draws(Path(port.program.file))
    port.program.require_outputs(list(draws.values))
    save_draws(port.naming.translate(draws), workspace.folder)
    return Fit("stored draws")
