"""The task that fits one implementation."""

import os
import pickle
import time
from dataclasses import dataclass, field
from itertools import count
from math import ceil
from pathlib import Path

import numpy as np

from harness.core.draws import Draws, Values
from harness.core.limits import check_size
from harness.core.rounding import denoised, rounding_of
from harness.engines.lengthening import lengthen, shortfall
from harness.engines.port import Port
from harness.engines.protocol import Implementation, Lengths, Sample
from harness.tasks.task import Workspace

DRAWS = "draws.pickle"
TIME_SHARE = 0.7  # of the time limit that lengthening plans to use
LONG_RUN = 50_000  # iterations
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


def fit(request: FitRequest, workspace: Workspace) -> Fit:
    port, lengths = request.port, request.lengths
    began = time.perf_counter()
    loaded = port.load(workspace)
    loaded.compile()
    ready = time.perf_counter()
    rng = np.random.default_rng(request.seed)
    if port.engine.stored:
        sample = loaded.sample(lengths, rng)
        save_draws(port.naming.translate(sample.draws), workspace.folder)
        return Fit(sample.sampler)
    workspace.progress("sampling")
    _refuse_if_too_large(loaded, lengths)
    hurried = False
    for attempt in count(1):
        started, cpu = time.perf_counter(), _cpu_seconds()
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
        "compile": ready - began,
        "pilot": started - ready,
        **({} if warmup is None else {"warmup": warmup}),
        "sample": max(ended - started - (warmup or 0), 0),
        "cpu": cpu,
    }
    kept = _parameter_draws(sample)
    return Fit(
        sample.sampler, lengths, seconds, loaded.versions, sample.divergences, sample.waic, kept
    )


def save_draws(draws: Draws, folder: Path) -> None:
    with (folder / DRAWS).open("wb") as file:
        pickle.dump(draws, file, protocol=5)


def load_draws(folder: Path) -> Draws:
    with (folder / DRAWS).open("rb") as file:
        draws: Draws = pickle.load(file)
    return draws


def _refuse_if_too_large(loaded: Implementation, lengths: Lengths) -> None:
    """Before a long run, learn the model's size from a few iterations."""
    if lengths.iterations > LONG_RUN:
        brief = Lengths(chains=1, warmup=100, draws=4, thin=1)
        check_size(lengths.iterations * loaded.sample(brief, np.random.default_rng(0)).draws.size)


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
