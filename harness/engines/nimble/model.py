import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.columns import from_columns
from harness.core.errors import FitError
from harness.core.folders import file_digest
from harness.core.source import read_source
from harness.engines import rbridge
from harness.engines.nimble.density import NimbleDensity
from harness.engines.nimble.dialect import ForNimble, unreserved
from harness.engines.protocol import Density, Implementation, Lengths, Program, Sample, new_seed
from harness.tasks.task import Workspace

HERE = Path(__file__).parent
for part in "model.R", "starts.R", "classic.R":
    rbridge.source(HERE / part)


class NimbleModel(Implementation):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
        self.versions = rbridge.versions("nimble")
        self._waic = bool(program.options.get("waic"))
        rbridge.watch(workspace)
        data, lookalikes, starts, self._bugs = program.data, program.lookalikes, {}, ""
        if "nimbleCode" not in read_source(Path(program.file)):
            bugs = ForNimble(program).translate()
            data, lookalikes, starts, self._bugs = (
                bugs.data,
                {},
                unreserved(bugs.starts),
                bugs.text,
            )
            self.rewrites = bugs.rewrites
        found = rbridge.call("build_model", program.file, self._bugs, data, lookalikes)
        shapes = {name: tuple(map(int, shape)) for name, shape in found["shapes"].items()}
        program.require_outputs(list(shapes))
        self._free: list[str] = found["parameters"]
        inits = replace(program, inits=unreserved(program.inits)).inits_for(shapes)
        rbridge.call("set_inits", starts, inits)

    def compile(self) -> None:
        self._speed_up_builds()
        monitors = list(dict.fromkeys(self.program.outputs + self._free))
        folder = str(self.workspace.scratch / "build")
        configured = not self.program.options.get("default_samplers")
        try:
            self._samplers = rbridge.call("compile_mcmc", monitors, self._waic, configured, folder)
        except FitError as error:
            if "C++" in str(error):  # the header may be damaged, so have the next run rebuild it
                Path(os.environ["HEADER"] + ".gch").unlink(missing_ok=True)
            raise

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        run = lengths.warmup, lengths.draws * lengths.thin, lengths.thin
        chains = [
            rbridge.call("run_chain", new_seed(rng), chain == 0, *run)
            for chain in range(lengths.chains)
        ]
        return Sample(
            from_columns(chains[0]["columns"], np.stack([chain["draws"] for chain in chains])),
            sampler=" + ".join(self._samplers) + " (NIMBLE)",
            parameters=self._free,
            warmup_seconds=sum(chain["warmup_seconds"].item() for chain in chains),
            waic=rbridge.call("waic").item() if self._waic else None,
        )

    def density(self, rng: np.random.Generator) -> Density:
        return NimbleDensity(self.program.file, self._bugs, rng)

    def _speed_up_builds(self) -> None:
        """Compiled NIMBLE objects cannot outlive R, so cache the header and the object files."""
        ours = HERE / "header.h"
        header = self.workspace.builds / f"nimble-{file_digest(ours)}.h"
        if not header.exists() or file_digest(header) not in header.name:
            header.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copy(ours, self.workspace.scratch)).replace(header)
        os.environ.update(
            HEADER=str(header),
            R_MAKEVARS_USER=str(shutil.copy(HERE / "build.mk", self.workspace.scratch)),
            CCACHE_DIR=str(self.workspace.builds / "ccache"),
            CCACHE_MAXSIZE="1G",
            CCACHE_SLOPPINESS="pch_defines,time_macros,include_file_mtime,include_file_ctime",
        )
