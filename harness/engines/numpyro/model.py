import inspect
import os
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
import numpyro
from numpyro.infer import Predictive, init_to_uniform
from numpyro.infer.hmc import hmc
from numpyro.infer.util import initialize_model

from harness.core.draws import Draws, Shapes, Values
from harness.core.errors import FitError, suggest
from harness.core.usercode import function_in, load_module, native
from harness.engines.numpyro.density import NumpyroDensity, Sites
from harness.engines.protocol import Density, Implementation, Lengths, Program, Sample, new_seed
from harness.tasks.task import Workspace

numpyro.enable_x64()
os.environ.setdefault("JAX_PLATFORMS", "cpu")
warnings.filterwarnings("ignore", "Some algorithms will automatically enumerate")

OPTIONS = {"target_accept": "target_accept_prob", "max_treedepth": "max_tree_depth"}


class NumpyroModel(Implementation):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
        self.versions = {name: version(name) for name in ("numpyro", "jax")}
        jax.config.update("jax_compilation_cache_dir", str(workspace.builds / "jax"))
        function = function_in(load_module(Path(program.file)), "model")
        numpyro.enable_x64()  # whatever the file chose
        self._model = partial(function, **_arguments(function, program))
        self._sites = Sites(self._model, program)
        program.require_outputs(list(self._sites.shapes))

    def shapes(self) -> Shapes:
        return self._sites.shapes

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        began = time.perf_counter()
        keys = jax.random.split(jax.random.PRNGKey(new_seed(rng)), (3, lengths.chains))
        strategy = partial(self._sites.start, otherwise=init_to_uniform)
        found = initialize_model(keys[0], self._model, init_strategy=strategy)
        begin, advance = self._kernel(lengths.warmup, found.potential_fn)
        states = [
            begin(jax.tree.map(lambda each, at=at: each[at], found.param_info.z), keys[1, at])
            for at in range(lengths.chains)
        ]
        advance(states[0], 0)
        setup, kept, warmup, divergences = time.perf_counter() - began, [], 0.0, 0
        for state in states:
            started = time.perf_counter()
            state = jax.block_until_ready(advance(state, lengths.warmup))[0]
            warmup += time.perf_counter() - started
            for _ in range(lengths.draws):
                state, diverged = advance(state, lengths.thin)
                kept.append(jax.device_get((state.z, _stats(state))))
                divergences += int(diverged)
        started = time.perf_counter()
        points, stats = jax.tree.map(lambda *rows: np.stack(rows), *kept)
        values = self._constrained(points, found.postprocess_fn, keys[2, 0], len(kept))

        def by_chain(arrays: Values) -> Values:
            shape = lengths.chains, lengths.draws
            return {name: np.reshape(a, (*shape, *a.shape[1:])) for name, a in arrays.items()}

        sampler = f"NUTS{' with enumeration' * bool(self._sites.discrete)} (NumPyro)"
        draws, free = Draws(by_chain(values), by_chain(stats)), self._sites.free
        setup += time.perf_counter() - started
        return Sample(draws, sampler, free, warmup, divergences, compile_seconds=setup)

    def density(self, rng: np.random.Generator) -> Density | None:
        return NumpyroDensity(self._model, self._sites, rng) if self._sites.free else None

    def _kernel(self, warmup: int, potential: Any) -> tuple[Any, Any]:
        """NumPyro's own driver would hide the time of compiling in that of warm-up."""
        options = {OPTIONS.get(name, name): value for name, value in self.program.options.items()}
        initial, step = hmc(potential, algo="NUTS")

        def advance(state: Any, iterations: int) -> tuple[Any, Any]:
            def once(_: int, carried: tuple[Any, Any]) -> tuple[Any, Any]:
                return (state := step(carried[0])), carried[1] + state.diverging

            done: tuple[Any, Any] = jax.lax.fori_loop(0, iterations, once, (state, 0))
            return done

        def begin(point: Any, key: Any) -> Any:
            return initial(point, warmup, trajectory_length=None, rng_key=key, **options)

        return jax.jit(begin), jax.jit(advance)

    def _constrained(self, points: Values, constrain: Any, key: Any, count: int) -> Values:
        """Sites that were summed out are drawn given the rest, with all that depends on them."""
        wanted = list(dict.fromkeys(self.program.outputs + self._sites.free))
        values = jax.jit(jax.vmap(constrain))(points) if points else {}
        if self._sites.discrete:
            given = {name: values[name] for name in points}
            draw = Predictive(
                self._model,
                given or None,
                num_samples=count,
                return_sites=wanted,
                infer_discrete=True,
            )
            values = draw(key) | given
        shapes = self._sites.shapes
        return {name: np.asarray(values[name]).reshape(count, *shapes[name]) for name in wanted}


def _stats(state: Any) -> dict[str, Any]:
    return {
        "lp": -np.asarray(state.potential_energy),
        "diverging": state.diverging,
        "n_steps": state.num_steps,
        "energy": state.energy,
        "acceptance_rate": state.accept_prob,
    }


def _arguments(function: Callable[..., Any], program: Program) -> dict[str, Any]:
    """By name, from the data. One called `data` gets all of it."""
    given = native(program.lookalikes | program.data)
    given.setdefault("data", native(program.data, program.lookalikes))
    found: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            found |= native(program.data)
        elif name in given:
            found[name] = given[name]
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            raise FitError(
                f"model() in {program.file} takes '{name}', which is not in the data. "
                + suggest(name, program.data)
            )
    return found
