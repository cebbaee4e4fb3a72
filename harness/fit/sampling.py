"""The task that fits one implementation."""

import os
import pickle
import time
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from harness.draws import Draws
from harness.draws.limits import check_size
from harness.engines.protocol import Engine, Lengths, Point, Sample
from harness.execute.task import Workspace
from harness.fit.density import points_from_draws
from harness.fit.port import Port
from harness.fit.precision import lengthen, shortfall

DRAWS = "draws.pickle"
TIME_SHARE = 0.7  # of the time limit that lengthening plans to use
LONG_RUN = 50_000  # iterations
HOPELESS = 20  # chains still this far short after three rounds are not mixing at all


@dataclass(frozen=True)
class FitRequest:
    port: Port
    lengths: Lengths
    target_ess: float | None  # None keeps the lengths fixed
    time_limit: float
    seed: list[int]


@dataclass(frozen=True)
class Fit:
    """Everything about a fit but its draws, which are in the file `DRAWS`."""

    sampler: str
    lengths: Lengths | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    divergences: int | None = None
    waic: float | None = None
    points: list[Point] = field(default_factory=list)  # draws at which to compare log densities


def fit(request: FitRequest, workspace: Workspace) -> Fit:
    port, lengths = request.port, request.lengths
    compiled = port.program.engine not in ("python", "r")
    workspace.progress("compiling" if compiled else "loading")
    began = time.perf_counter()
    engine = port.load(workspace)
    engine.compile()
    ready = time.perf_counter()
    rng = np.random.default_rng(request.seed)
    workspace.progress("sampling")
    _refuse_if_too_large(engine, lengths)
    for attempt in count(1):
        started, cpu = time.perf_counter(), _cpu_seconds()
        sample = engine.sample(lengths, rng)
        ended, cpu = time.perf_counter(), _cpu_seconds() - cpu
        draws = port.naming.translate(sample.draws)
        if request.target_ess is None or (short := shortfall(draws, request.target_ess)) <= 1:
            break
        left = TIME_SHARE * request.time_limit - (time.perf_counter() - ready)
        affordable = left / (ended - started)
        longer = lengthen(lengths, short, request.target_ess, sample.draws.size, affordable)
        if longer is None or (attempt >= 3 and short > HOPELESS):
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
    points = _points(port, engine, sample, rng)
    return Fit(
        sample.sampler, lengths, seconds, engine.versions, sample.divergences, sample.waic, points
    )


def save_draws(draws: Draws, folder: Path) -> None:
    with (folder / DRAWS).open("wb") as file:
        pickle.dump(draws, file, protocol=5)


def load_draws(folder: Path) -> Draws:
    with (folder / DRAWS).open("rb") as file:
        draws: Draws = pickle.load(file)
    return draws


def _refuse_if_too_large(engine: Engine, lengths: Lengths) -> None:
    """Before a long run, learn the model's size from a few iterations."""
    if lengths.iterations > LONG_RUN:
        brief = Lengths(chains=1, warmup=100, draws=4, thin=1)
        check_size(lengths.iterations * engine.sample(brief, np.random.default_rng(0)).draws.size)


def _points(port: Port, engine: Engine, sample: Sample, rng: np.random.Generator) -> list[Point]:
    values = sample.draws.values
    parameters = engine.parameters({name: array[0, -1] for name, array in values.items()})
    chosen = points_from_draws({name: values[name] for name in parameters}, rng)
    return [port.shared_point(point, parameters) for point in chosen]


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
