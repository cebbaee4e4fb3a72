import shutil
from importlib.metadata import version

import cmdstanpy
import numpy as np

from harness.core.draws import Values
from harness.core.errors import FitError, suggest
from harness.engines.protocol import Implementation, Lengths, Program, Sample
from harness.engines.stan.building import Stanc, build
from harness.engines.stan.density import DATA_SEED, StanDensity
from harness.formats.stan import elapsed_seconds, read_stan_csv
from harness.tasks.task import Workspace


class StanProgram(Implementation):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
        stanc = Stanc(program.file, workspace.scratch)
        self.versions = {
            "cmdstan": stanc("--version").split()[1].lstrip("v"),
            "cmdstanpy": version("cmdstanpy"),
        }
        self._info, self.rewrites = stanc.info, stanc.rewrites
        info = self._info
        workspace.reads.update(info["included_files"])
        blocks = ("parameters", "transformed parameters", "generated quantities")
        program.require_outputs([name for block in blocks for name in info[block]])
        self._data = str(workspace.scratch / "data.json")
        cmdstanpy.write_stan_json(self._data, self._inputs())
        self._code = stanc("--name=model", "--o=/dev/stdout")
        self._built = build(self._code, workspace)
        self._inits: Values = {}

    def compile(self) -> None:
        if self.program.inits and (density := self.density(np.random.default_rng(0))):
            self._inits = density.inits

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        free = self._info["parameters"]
        inits = self._inits
        output = self.workspace.scratch / "output"
        shutil.rmtree(output, ignore_errors=True)
        try:
            cmdstanpy.CmdStanModel(exe_file=self._built / "model").sample(
                self._data,
                seed=DATA_SEED,
                chain_ids=int(rng.integers(1, 2**30)),  # with the seed fixed, these set the draws
                chains=lengths.chains,
                parallel_chains=1,
                iter_warmup=lengths.warmup,
                iter_sampling=lengths.draws * lengths.thin,
                adapt_engaged=lengths.warmup > 0 and bool(free),
                inits=inits or None,
                sig_figs=15,
                output_dir=output,
                show_progress=False,
                refresh=10**6,
                **self.program.options,
            )
        except RuntimeError as error:
            raise FitError(str(error).split("Command and output files")[0].strip()) from error
        finally:
            for console in sorted(output.glob("*stdout*")):
                print(console.read_text(errors="replace")[-20_000:])
        files = sorted(output.glob("*.csv"), key=lambda file: (len(file.name), file.name))
        draws = read_stan_csv(files)
        return Sample(
            # Thinning in CmdStan would hide the divergences of the iterations that it drops.
            draws.thinned(lengths.thin),
            "NUTS (CmdStan)",
            [name for name in free if name in draws.values],  # one of size zero has no draws
            sum(elapsed_seconds(file)[0] for file in files),
            draws.divergences,
        )

    def density(self, rng: np.random.Generator) -> StanDensity | None:
        if not self._info["parameters"]:
            return None
        executable = self._built / "density"
        return StanDensity(executable, self._data, self.program, self._info, self._code, rng)

    def _inputs(self) -> dict[str, np.ndarray]:
        given, inputs = self.program.lookalikes | self.program.data, {}
        for name, declared in self._info["inputs"].items():
            if name not in given:
                raise FitError(
                    f"{self.program.file} reads '{name}', which is not in the data. "
                    + suggest(name, self.program.data)
                )
            # Stan has no missing integers: it gets zeros there, and the mask `<name>_missing`.
            values = np.nan_to_num(given[name] * 1, posinf=np.inf, neginf=-np.inf)
            if np.isnan(given[name]).any() and not any(n.endswith("_missing") for n in given):
                raise FitError(f"'{name}' has a missing value, which Stan cannot take.")
            if values.size == 1:  # R does not tell a scalar from a vector of one
                values = np.reshape(values, (1,) * declared["dimensions"])
            whole = declared["type"] == "int" and not (values % 1).any()
            inputs[name] = values.astype(int) if whole else values
        return inputs
