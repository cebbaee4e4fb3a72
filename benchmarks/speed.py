"""Each speed figure beside its baseline, measured in one run: `python -m benchmarks.speed`.

Name sections to run only those. Nothing else should be using the machine.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from harness.core.draws import Draws
from harness.core.layout import align
from harness.core.summary import summarise
from harness.engines import TOOLCHAIN
from harness.engines.fitting import load_draws
from harness.formats.arviz import write_netcdf
from harness.project.choices import Choices
from harness.project.manifest import Project, documented_models, open_project
from harness.project.planner import plan
from harness.tasks import toolchain
from harness.tasks.queue import Queue, Resources
from harness.workflows.examine import submit_fits

ROOT = documented_models().parent
HARNESS = [sys.executable, "-m", "harness"]
Row = tuple[str, str, str, str]


def timed(command: list[str], environment: dict[str, str] | None = None) -> tuple[float, float]:
    """Wall seconds and peak bytes of a command that must succeed."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode()[-4000:]}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024.0


def race(work: str, ours: float, theirs: float) -> Row:
    return work, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}×"


def main_job() -> Iterator[Row]:
    """Both sides start with the toolchain installed and nothing built, headers included."""
    prefix = toolchain.ensure(TOOLCHAIN, print)
    for folder in ("data", "jags_models", "py_models", "r_models", "stan_models"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "harness.toml", ".")
    ours = os.environ | {
        "HARNESS_TOOLCHAIN": str(prefix),
        "HARNESS_CACHE_DIR": f"{Path.cwd()}/cache",
    }
    theirs = toolchain.environment(prefix) | {
        "PYTHONPATH": str(ROOT),
        "PYTENSOR_FLAGS": f"base_compiledir={Path.cwd()}/pytensor",
    }
    del theirs["R_ENABLE_JIT"]
    script = [sys.executable, "-m", "benchmarks.by_hand", "reports/latest"]
    for work, seed in ("nothing compiled yet", "1"), ("new seed, compiled before", "2"):
        command = [*HARNESS, "run", "--model", "all", "--seed", seed]
        own, by_hand = timed(command, ours)[0], timed(script, theirs)[0]
        yield race(f"Main job, {work}", own, by_hand)
    yield race("Main job, nothing changed", timed(command, ours)[0], by_hand)
    with Path("py_models/regression_pymc.py").open("a") as source:
        source.write("# edited\n")
    seconds, _ = timed(command, ours)
    refitted = (~harness.Result("reports/latest").fits["reused"]).sum()
    yield race(f"One PyMC file edited ({refitted} of 20 refitted)", seconds, by_hand)


def samplers() -> Iterator[Row]:
    """Least bulk ESS per second of warm-up and sampling, each on one core.

    The Python sampler's time includes finding the mode. The others' leaves out compiling.
    """
    project, rng = open_project(ROOT), np.random.default_rng(1)
    for model in plan(project, Choices()):
        data = pd.DataFrame({k: v for k, v in model.dataset.values.items() if np.ndim(v)})
        larger, sparse = data.sample(10 * len(data), replace=True, random_state=rng), data.copy()
        if "E" in data:
            sparse["Y"], sparse["E"] = rng.binomial(data["Y"], 0.02), data["E"] * 0.02
        else:
            sparse["y"] = rng.binomial(data["y"], 0.25)
        for size, table in ("its data", data), ("10× the data", larger), ("sparse counts", sparse):
            table.to_csv("data.csv", index=False)
            rates = _ess_per_second(project, model.name, Path("data.csv"))
            ours, best = rates.pop("python"), max(rates, key=rates.__getitem__)
            figures = f"{ours:,.0f}", f"{rates[best]:,.0f} ({best})", f"{ours / rates[best]:.1f}×"
            yield f"ESS per second, {model.name}, {size}", *figures


def _ess_per_second(project: Project, model: str, data: Path) -> dict[str, float]:
    choices = Choices((model,), data=data, sampling={"chains": 2, "draws": 2000, "thin": 1})
    (chosen,) = plan(project, choices)
    with Queue(Resources(fresh=True)) as queue:
        pending = submit_fits(queue, chosen, ["nimble", "stan", "pymc", "python"])
        rates = {}
        for name, finished in {name: each.result() for name, each in pending.items()}.items():
            if not finished.value:
                raise RuntimeError(f"{model}/{name}: {finished.error}")
            seconds = finished.value.seconds.get("warmup", 0) + finished.value.seconds["sample"]
            summary = summarise(align({name: load_draws(finished.folder)}), name)
            rates[name] = summary.ess_bulk.min() / seconds
    return rates


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    summary = "import arviz as az\nfor name in 'ab': az.summary(az.from_netcdf(f'{name}.nc'))"
    for scalars in (1000, 10_000):
        for name in "ab":
            write_netcdf(Draws({"x": rng.standard_normal((4, 1000, scalars))}), Path(f"{name}.nc"))
        seconds, memory = timed([*HARNESS, "compare", "a.nc", "b.nc"])
        work = f"`compare`, 2 × {scalars:,} scalars × 4,000 draws, in {memory / 1e6:,.0f} MB"
        work += f" ({memory / (2 * scalars * 4000 * 8):.1f}× the draws)"
        yield race(work, seconds, timed([sys.executable, "-c", summary])[0])


def start_up() -> Iterator[Row]:
    for argument in ("--help", "list"):
        seconds = np.median([timed([*HARNESS, argument])[0] for _ in range(9)])
        yield f"`{argument}`", f"{seconds:.2f} s", "", ""


def main() -> None:
    sections = {each.__name__: each for each in (main_job, samplers, compare, start_up)}
    print("| Work | Harness | Baseline | Ratio |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for row in sections[name]():
                print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
