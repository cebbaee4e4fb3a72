"""PyMC models, sampled with nutpie or with PyMC's own samplers."""

import os
import time
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from harness.folders import cache_folder, plain_path

# PyTensor reads this when it is imported.
os.environ["PYTENSOR_FLAGS"] = (
    f"base_compiledir={plain_path(cache_folder()) / 'builds' / 'pytensor'},"
    + os.environ.get("PYTENSOR_FLAGS", "")
)

import nutpie
import pymc as pm
import pytensor
from pymc.model.transform.conditioning import remove_value_transforms

from harness.draws import Array, Draws
from harness.engines.protocol import NEARBY, Lengths, Point, Program, Sample, new_seed
from harness.errors import FitError
from harness.execute.task import Workspace
from harness.usercode import function_in, load_module, native

ARVIZ_NAMES = {"logp": "lp", "depth": "tree_depth", "mean_tree_accept": "acceptance_rate"}
NUTPIE_NAMES = {"max_treedepth": "maxdepth", "low_rank": "low_rank_modified_mass_matrix"}
STATS = {"lp", "tree_depth", "acceptance_rate", "diverging", "energy", "n_steps", "step_size"}


class Engine:
    def __init__(self, program: Program, workspace: Workspace) -> None:
        program.require_options("sampler", "target_accept", "max_treedepth", "low_rank")
        self.versions = {name: version(name) for name in ("pymc", "pytensor", "nutpie")}
        self._program = program
        # Only PyMC's own samplers gain from C. Elsewhere, compiling it is pure cost.
        self._compiler, pytensor.config.cxx = pytensor.config.cxx, ""
        self._make_model = function_in(load_module(Path(program.file)), "make_model")
        self._model = self._make_model(native(program.data))
        if not isinstance(self._model, pm.Model):
            raise FitError(f"make_model() in {program.file} must return a pm.Model.")
        self._free = [variable.name for variable in self._model.free_RVs]
        program.require_outputs([variable.name for variable in self._model.unobserved_RVs])
        self._wanted = list(dict.fromkeys(program.outputs + self._free))
        self._inits = {name: value for name, value in program.inits.items() if name in self._free}
        self._tuning = dict(program.options)
        default = "pymc" if self._model.discrete_value_vars else "nutpie"
        self._sampler = self._tuning.pop("sampler", default)
        if self._sampler not in ("nutpie", "pymc"):
            raise FitError(f"The option sampler is 'nutpie' or 'pymc', not '{self._sampler}'.")
        if self._sampler == "pymc" and "low_rank" in self._tuning:
            raise FitError("The option low_rank needs the nutpie sampler.")

    def compile(self) -> None:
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
        stats = {ARVIZ_NAMES.get(k, k): v.values for k, v in trace.sample_stats.data_vars.items()}
        draws = Draws(
            {name: trace.posterior[name].values for name in self._wanted},
            {name: values for name, values in stats.items() if name in STATS and values.ndim == 2},
        )
        return Sample(draws.thinned(lengths.thin), sampler, warmup_seconds, draws.divergences)

    def starting_point(self, rng: np.random.Generator) -> Point:
        start = self._model.initial_point(random_seed=new_seed(rng))
        for value in self._model.continuous_value_vars:
            shape = start[value.name].shape
            start[value.name] = start[value.name] + rng.uniform(-NEARBY, NEARBY, shape)
        return dict(zip(self._free, self._to_natural_scale(start), strict=True))

    def parameters(self, point: Point) -> list[str]:
        return self._free

    def log_density(self, point: Point) -> float:
        evaluate, types = self._density
        with np.errstate(all="ignore"):
            cast: Point = {name: np.asarray(point[name]).astype(types[name]) for name in types}
            whole = all(np.array_equal(cast[name], point[name]) for name in cast)
            return float(evaluate(cast)) if whole else -np.inf

    def _run_nutpie(self, seed: int, **lengths: int) -> tuple[Any, str, float]:
        tuning = {NUTPIE_NAMES.get(name, name): value for name, value in self._tuning.items()}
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

    @cached_property
    def _to_natural_scale(self) -> Any:
        natural: list[Array] = self._model.replace_rvs_by_values(self._model.free_RVs)
        return _interpreted(self._model, natural)

    @cached_property
    def _density(self) -> tuple[Any, dict[str, str]]:
        # By default PyTensor works out constants such as 1 / 3 in single precision.
        with pytensor.config.change_flags(cast_policy="numpy+floatX"):
            model = remove_value_transforms(self._make_model(native(self._program.data)))
            types = {value.name: value.dtype for value in model.value_vars}
            return _interpreted(model, model.logp()), types


def _interpreted(model: Any, outputs: Any) -> Any:
    """A function of the model's values that needs no compiler: it is called only a few times."""
    return model.compile_fn(
        outputs, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
    )
