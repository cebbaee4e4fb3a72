"""Stan programs, built with CmdStan and run through cmdstanpy."""

import json
import os
import shutil
import subprocess
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np
from filelock import FileLock

from harness.draws import Draws
from harness.engines.protocol import NEARBY, Lengths, Point, Program, Sample, new_seed
from harness.errors import FitError, suggest
from harness.execute.task import Workspace
from harness.folders import digest, file_digest
from harness.readers.stan import elapsed_seconds, read_stan_csv


class Engine:
    def __init__(self, program: Program, workspace: Workspace) -> None:
        program.require_options("adapt_delta", "max_treedepth", "metric", "step_size")
        self._program = program
        self._workspace = workspace
        self._cmdstan = Path(os.environ["CMDSTAN"])
        self.versions = {
            "cmdstan": self._stanc("--version").split()[1].lstrip("v"),
            "cmdstanpy": version("cmdstanpy"),
        }
        info = json.loads(self._stanc("--info"))
        workspace.reads.update(info["included_files"])
        blocks = ("parameters", "transformed parameters", "generated quantities")
        program.require_outputs([name for block in blocks for name in info[block]])
        self._free = list(info["parameters"])
        for name in info["inputs"].keys() - program.data.keys():
            raise FitError(
                f"{program.file} reads '{name}', which is not in the data. "
                + suggest(name, program.data)
            )
        self._data = str(workspace.scratch / "data.json")
        # Stan has no missing integers: it gets zeros there, and the mask `<name>_missing`.
        data = {name: np.nan_to_num(program.data[name]) for name in info["inputs"]}
        for name, declared in info["inputs"].items():
            if declared["type"] == "int" and not (data[name] % 1).any():
                data[name] = data[name].astype(int)
        cmdstanpy.write_stan_json(self._data, data)
        self.compile()

    def compile(self) -> None:
        _ = self._model

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        inits = {name: value for name, value in self._program.inits.items() if name in self._free}
        files = self._run(
            rng,
            chains=lengths.chains,
            iter_warmup=lengths.warmup,
            iter_sampling=lengths.draws * lengths.thin,
            adapt_engaged=lengths.warmup > 0 and bool(self._free),
            inits=inits or None,
            **self._program.options,
        )
        draws = read_stan_csv(files)
        warmup_seconds = sum(elapsed_seconds(file)[0] for file in files)
        # Thinning in CmdStan would hide the divergences of the iterations that it drops.
        return Sample(
            draws.thinned(lengths.thin), "NUTS (CmdStan)", warmup_seconds, draws.divergences
        )

    def starting_point(self, rng: np.random.Generator) -> Point:
        files = self._run(rng, chains=1, iter_sampling=1, fixed_param=True, inits=NEARBY)
        draws: Draws = read_stan_csv(files)
        return {name: array[0, 0] for name, array in draws.values.items()}

    def parameters(self, point: Point) -> list[str]:
        return [name for name in self._free if name in point]  # one of size zero has no draws

    def log_density(self, point: Point) -> float:
        try:
            table = self._model.log_prob(point, self._data, jacobian=False, sig_figs=18)
        except RuntimeError:  # outside a declared bound, or rejected by the program
            return -np.inf
        return float(table["lp__"].iloc[0])

    def _run(self, rng: np.random.Generator, **arguments: Any) -> list[Path]:
        output = self._workspace.scratch / "output"
        shutil.rmtree(output, ignore_errors=True)
        try:
            self._model.sample(
                self._data,
                seed=new_seed(rng),
                parallel_chains=1,
                sig_figs=15,
                output_dir=output,
                show_progress=False,
                refresh=10**6,
                **arguments,
            )
        except RuntimeError as error:
            raise FitError(str(error).split("Command and output files")[0].strip()) from error
        finally:
            for console in sorted(output.glob("*stdout*")):
                print(console.read_text(errors="replace")[-20_000:])
        return sorted(output.glob("*.csv"), key=lambda file: (len(file.name), file.name))

    @cached_property
    def _model(self) -> cmdstanpy.CmdStanModel:
        """Build the C++ translation, or find it built. It holds every included file's text."""
        code = self._stanc("--name=model", "--o=/dev/stdout")
        headers = self._workspace.builds / "stan"
        folder = headers / digest(code.encode())
        folder.mkdir(parents=True, exist_ok=True)
        built, checksum = folder / "model", folder / "checksum"
        with FileLock(folder / "lock"):
            if not (built.exists() and checksum.exists()) or (
                checksum.read_bytes() != file_digest(built).encode()
            ):
                self._workspace.progress("compiling")
                built.unlink(missing_ok=True)
                (folder / "model.hpp").write_text(code)
                self._build(built, headers)
                checksum.write_text(file_digest(built))
        return cmdstanpy.CmdStanModel(exe_file=built)

    def _build(self, target: Path, headers: Path) -> None:
        rules = shutil.copy(Path(__file__).with_suffix(".mk"), self._workspace.scratch)
        make = ["make", "-s", "-C", str(self._cmdstan), "-f", str(rules), f"HEADERS={headers}"]
        precompiled = headers / "stan/model/model_header.hpp.gch"
        with FileLock(headers / "lock"):
            _call([*make, str(precompiled)])
        try:
            _call([*make, str(target)])
        except FitError:  # stanc's C++ is sound, so suspect the header and do without it
            precompiled.unlink(missing_ok=True)
            _call([*make, str(target)])

    def _stanc(self, *arguments: str) -> str:
        file = Path(self._program.file)
        stanc = str(self._cmdstan / "bin" / "stanc")
        return _call([stanc, f"--include-paths={file.parent},.", *arguments, str(file)])


def _call(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(done.stderr, end="")
    if done.returncode:
        raise FitError(done.stderr.strip()[-2000:])
    return done.stdout
