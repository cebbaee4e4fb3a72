"""The task that fits one implementation."""

import os
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from math import ceil, prod
from pathlib import Path

import numpy as np

from harness.core.draws import Draws, Shapes, Values
from harness.core.errors import FitError
from harness.core.limits import check_size
from harness.core.rounding import denoised, rounding_of
from harness.core.source import Rewrite
from harness.engines.lengthening import lengthen, shortfall
from harness.engines.port import Port
from harness.engines.protocol import Implementation, Lengths, Sample
from harness.engines.starts import fault_at_start
from harness.tasks.task import Workspace

DRAWS = "draws.pickle"
TIME_SHARE = 0.7  # of the time limit that lengthening plans to use
HOPELESS = 20  # chains still this far short after three rounds are not mixing at all
KEPT_DRAWS = 2000  # of the parameters, unless that makes more than
KEPT_VALUES = 500_000
MAX_EXTREMES = 40


@dataclass(frozen=True)
class FitRequest:
    port: Port
    lengths: Lengths
    target_ess: float | None  # None keeps the lengths fixed
    time_limit: float
    seed: list[int]


@dataclass(frozen=True)
class ParameterDraws:
    """For the density check, under the implementation's own names."""

    thinned: Draws
    extremes: Values  # a row for each draw in which some parameter is at its lowest or highest


@dataclass(frozen=True)
class Fit:
    """Everything about a fit but its draws, which are in the file `DRAWS`."""

    sampler: str
    lengths: Lengths | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    divergences: int | None = None
    waic: float | None = None
    parameters: ParameterDraws | None = None
    rewrites: list[Rewrite] = field(default_factory=list)
    shapes: Shapes = field(default_factory=dict)


def fit(request: FitRequest, workspace: Workspace) -> Fit:
    port, lengths = request.port, request.lengths
    began = time.perf_counter()
    loaded = port.load(workspace)
    rng = np.random.default_rng(request.seed)
    if port.engine.stored:
        sample = loaded.sample(lengths, rng)
        save_draws(port.naming.translate(sample.draws), workspace.folder)
        return Fit(sample.sampler)
    with _explaining_starts(loaded, port):
        loaded.compile()
        workspace.progress("sampling")
        shapes = _try_out(loaded, request)
    loading = time.perf_counter() - began
    if objection := workspace.consult(shapes):
        raise FitError(objection)
    ready = time.perf_counter()
    hurried = False
    for attempt in count(1):
        started, cpu = time.perf_counter(), _cpu_seconds()
        with _explaining_starts(loaded, port):
            sample = loaded.sample(lengths, rng)
        ended, cpu = time.perf_counter(), _cpu_seconds() - cpu
        draws, target = port.naming.translate(sample.draws), request.target_ess
        if target is None or (short := shortfall(denoised(draws, rounding_of(draws)), target)) <= 1:
            break
        left = TIME_SHARE * request.time_limit - (time.perf_counter() - ready)
        longer = lengthen(lengths, short, target, sample.draws.size, left / (ended - started))
        hurried |= longer != lengthen(lengths, short, target, sample.draws.size, np.inf)
        if longer is None or (attempt >= 3 and short > HOPELESS):
            workspace.unrepeatable.update(["the time limit cut it short"] * hurried)
            break
        print(f"Not precise enough after {lengths}; trying {longer}.")
        lengths = longer
        workspace.progress(f"sampling {lengths.draws * lengths.thin:,} iterations")
    save_draws(draws, workspace.folder)
    warmup = sample.warmup_seconds
    seconds = {
        "compile": loading + sample.compile_seconds,
        "pilot": started - ready,
        **({} if warmup is None else {"warmup": warmup}),
        "sample": max(ended - started - (warmup or 0) - sample.compile_seconds, 0),
        "cpu": cpu,
    }
    return Fit(
        sample.sampler,
        lengths,
        seconds,
        loaded.versions,
        sample.divergences,
        sample.waic,
        _parameter_draws(sample),
        loaded.rewrites,
        shapes,
    )


def save_draws(draws: Draws, folder: Path) -> None:
    with (folder / DRAWS).open("wb") as file:
        pickle.dump(draws, file, protocol=5)


def load_draws(folder: Path) -> Draws:
    with (folder / DRAWS).open("rb") as file:
        draws: Draws = pickle.load(file)
    return draws


def _try_out(loaded: Implementation, request: FitRequest) -> Shapes:
    """Find what would spoil a fit before its chains run, and return the variables' shapes."""
    own = loaded.shapes()
    check_size(request.lengths.iterations * sum(map(prod, own.values())))
    blank = Draws({name: np.ones((1, 1, *shape)) for name, shape in own.items()})
    return request.port.naming.translate(blank).shapes


@contextmanager
def _explaining_starts(loaded: Implementation, port: Port) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        fault = ""
        with suppress(Exception):  # a handwritten sampler's density would start from its draws
            if port.engine.compiles and (density := loaded.density(np.random.default_rng(0))):
                fault = fault_at_start(density)
        if fault:
            raise FitError(fault) from error
        raise


def _parameter_draws(sample: Sample) -> ParameterDraws | None:
    values = {name: sample.draws.values[name] for name in sample.parameters}
    rows = {name: a.reshape(-1, *a.shape[2:]) for name, a in values.items() if a.size}
    if not rows:
        return None
    flat = [np.nan_to_num(array.reshape(len(array), -1)) for array in rows.values()]
    ends = [at for a in flat for at in (a.min(axis=1).argmin(), a.max(axis=1).argmax())]
    extremes = list(dict.fromkeys(ends))[:MAX_EXTREMES]
    draws = Draws(values)
    room = np.clip(KEPT_VALUES // draws.size, 20, KEPT_DRAWS)
    thinned = draws.thinned(ceil(draws.chains * draws.length / room))
    return ParameterDraws(thinned, {name: array[extremes] for name, array in rows.items()})


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
