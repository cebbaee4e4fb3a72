"""NIMBLE models, from `nimbleCode` or a BUGS file."""

import os
import shutil
from pathlib import Path

import numpy as np

from harness.draws.columns import from_columns
from harness.engines import rbridge
from harness.engines.protocol import NEARBY, Lengths, Point, Program, Sample, new_seed
from harness.errors import FitError
from harness.execute.task import Workspace
from harness.folders import file_digest

rbridge.source("nimble.R")


class Engine:
    def __init__(self, program: Program, workspace: Workspace) -> None:
        program.require_options("waic", "default_samplers")
        self.versions = rbridge.versions("nimble")
        self._program = program
        self._workspace = workspace
        self._waic = bool(program.options.get("waic"))
        names = rbridge.call("build_model", program.file, program.data, program.inits)
        workspace.reads.update(rbridge.call("files_read"))
        program.require_outputs(names["variables"])
        self._free: list[str] = names["parameters"]

    def compile(self) -> None:
        self._speed_up_builds()
        monitors = list(dict.fromkeys(self._program.outputs + self._free))
        folder = str(self._workspace.scratch / "build")
        configured = not self._program.options.get("default_samplers")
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
        self._workspace.reads.update(rbridge.call("files_read"))
        return Sample(
            from_columns(chains[0]["columns"], np.stack([chain["draws"] for chain in chains])),
            sampler=" + ".join(self._samplers) + " (NIMBLE)",
            warmup_seconds=sum(chain["warmup_seconds"].item() for chain in chains),
            waic=rbridge.call("waic").item() if self._waic else None,
        )

    def starting_point(self, rng: np.random.Generator) -> Point:
        point = rbridge.call("starting_point", new_seed(rng), NEARBY)
        return {
            name: value.reshape(()) if rbridge.call("is_scalar", name) else value
            for name, value in point.items()
        }

    def parameters(self, point: Point) -> list[str]:
        return self._free

    def log_density(self, point: Point) -> float:
        return float(rbridge.call("log_density_at", point).item())

    def _speed_up_builds(self) -> None:
        """Compiled NIMBLE objects cannot outlive R, so cache the header and the object files."""
        ours = Path(__file__)
        header = self._workspace.builds / f"nimble-{file_digest(ours.with_suffix('.h'))}.h"
        if not header.exists() or file_digest(header) not in header.name:
            header.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copy(ours.with_suffix(".h"), self._workspace.scratch)).replace(header)
        os.environ.update(
            HEADER=str(header),
            R_MAKEVARS_USER=str(shutil.copy(ours.with_suffix(".mk"), self._workspace.scratch)),
            CCACHE_DIR=str(self._workspace.builds / "ccache"),
            CCACHE_MAXSIZE="1G",
            CCACHE_SLOPPINESS="pch_defines,time_macros,include_file_mtime,include_file_ctime",
        )
