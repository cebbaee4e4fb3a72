import time
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
from pymc.distributions.distribution import support_point

from harness.core.draws import Draws, Values
from harness.core.errors import FitError
from harness.core.usercode import function_in, load_module, native
from harness.engines.protocol import Density, Implementation, Lengths, Program, Sample, new_seed
from harness.engines.pymc.density import PymcDensity
from harness.tasks.task import Workspace

ARVIZ_NAMES = {"logp": "lp", "depth": "tree_depth", "mean_tree_accept": "acceptance_rate"}
NUTPIE_NAMES = {"max_treedepth": "maxdepth"}
# Python 3.11's newest nutpie has only the option that later ones deprecate.
LOW_RANK: dict[str, Any] = (
    {"adaptation": "low_rank"}
    if "adaptation" in signature(nutpie.sample).parameters
    else {"low_rank_modified_mass_matrix": True}
)
STATS = {"lp", "tree_depth", "acceptance_rate", "diverging", "energy", "n_steps", "step_size"}


class PymcModel(Implementation):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
        self.versions = {name: version(name) for name in ("pymc", "pytensor", "nutpie")}
        # Only PyMC's own samplers gain from C. Elsewhere, compiling it is pure cost.
        self._compiler, pytensor.config.cxx = pytensor.config.cxx, ""
        self._function = function_in(load_module(Path(program.file)), "make_model")

    def compile(self) -> None:
        program, self._model = self.program, self._make_model()
        self._free = [variable.name for variable in self._model.free_RVs]
        self._wanted = list(dict.fromkeys(program.outputs + self._free))
        self._inits = self._starts(self._model)
        self._tuning = dict(program.options)
        default = "pymc" if self._model.discrete_value_vars else "nutpie"
        self._sampler = self._tuning.pop("sampler", default)
        if self._sampler not in ("nutpie", "pymc"):
            raise FitError(f"The option sampler is 'nutpie' or 'pymc', not '{self._sampler}'.")
        if self._sampler == "pymc" and "low_rank" in self._tuning:
            raise FitError("The option low_rank needs the nutpie sampler.")
        if self._sampler == "nutpie":
            self._compiled = nutpie.compile_pymc_model(self._model, initial_points=self._inits)
        else:  # PyMC compiles as it starts sampling, and keeps what it built
            pytensor.config.cxx = self._compiler
            self.sample(Lengths(chains=1, warmup=2, draws=2, thin=1), np.random.default_rng(0))

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        run = self._run_nutpie if self._sampler == "nutpie" else self._run_pymc
        trace, sampler, warmup_seconds = run(
            new_seed(rng),
            draws=lengths.draws * lengths.thin,
            tune=lengths.warmup,
            chains=lengths.chains,
            cores=1,
        )
        reported = trace.sample_stats.data_vars if "sample_stats" in trace else {}  # Gibbs has none
        stats = {ARVIZ_NAMES.get(name, name): each.values for name, each in reported.items()}
        draws = Draws(
            {name: trace.posterior[name].values for name in self._wanted},
            {name: values for name, values in stats.items() if name in STATS and values.ndim == 2},
        )
        thinned = draws.thinned(lengths.thin)
        return Sample(thinned, sampler, self._free, warmup_seconds, draws.divergences)

    def density(self, rng: np.random.Generator) -> Density:
        # By default PyTensor works out constants such as 1 / 3 in single precision.
        pytensor.config.cast_policy = "numpy+floatX"
        return PymcDensity(self._make_model, self.program.file, self._starts, rng)

    def _starts(self, model: Any) -> Values:
        """PyMC takes a variable's start whole, so its own fills any cell that `inits` leaves."""
        given = [each for each in model.free_RVs if each.name in self.program.inits]
        usual = {each.name: support_point(each).eval(mode="FAST_COMPILE") for each in given}
        inits = self.program.inits_for({name: value.shape for name, value in usual.items()})
        return {n: np.where(np.isnan(value), usual[n], value) for n, value in inits.items()}

    def _make_model(self) -> Any:
        model = self._function(native(self.program.data, self.program.lookalikes))
        if not isinstance(model, pm.Model):
            raise FitError(f"make_model() in {self.program.file} must return a pm.Model.")
        self.program.require_outputs([variable.name for variable in model.unobserved_RVs])
        return model

    def _run_nutpie(self, seed: int, **lengths: int) -> tuple[Any, str, float]:
        tuning = {NUTPIE_NAMES.get(name, name): value for name, value in self._tuning.items()}
        tuning |= LOW_RANK if tuning.pop("low_rank", False) else {}
        started = time.perf_counter()
        trace = nutpie.sample(self._compiled, seed=seed, progress_bar=False, **lengths, **tuning)
        # nutpie has one clock, so divide it by the gradients that each phase took.
        warmup = float(trace.warmup_sample_stats["n_steps"].sum())
        share = warmup / (warmup + float(trace.sample_stats["n_steps"].sum()))
        return trace, "NUTS (nutpie)", share * (time.perf_counter() - started)

    def _run_pymc(self, seed: int, **lengths: int) -> tuple[Any, str, float]:
        clock: list[tuple[float, bool]] = []
        trace = pm.sample(
            model=self._model,
            nuts_sampler="pymc",
            random_seed=seed,
            initvals=self._inits or None,
            progressbar=False,
            compute_convergence_checks=False,
            callback=lambda trace, draw: clock.append((time.perf_counter(), draw.tuning)),
            **lengths,
            **({"nuts": dict(self._tuning)} if self._tuning else {}),
        )
        times, tuning = np.transpose(clock)
        sampler = "compound step" if self._model.discrete_value_vars else "NUTS"
        return trace, f"{sampler} (PyMC)", float(np.diff(times) @ tuning[1:])
