"""The main job as a competent user would script it, to time the harness against.

It fits one model after another, with the samplers and final lengths of a stored run and each
engine's own parallelism and caching, then calls `az.summary`. It checks no density and draws
no figure. Usage: `python -m benchmarks.by_hand RUN_FOLDER`, in a scratch folder.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from cmdstanpy import CmdStanModel

from harness import Settings
from harness.core.usercode import load_module, native
from harness.project.choices import Choices
from harness.project.manifest import documented_models, open_project
from harness.project.planner import plan
from harness.runs.folder import read_run

Values = dict[str, Any]


def python(file: Path, data: Values, names: list[str], run: Values) -> Values:
    sample, settings = load_module(file).sample, Settings(run["warmup"], run["draws"] * run["thin"])
    chains = [sample(data, settings, rng) for rng in np.random.default_rng().spawn(run["chains"])]
    return {name: np.stack([chain[name][:: run["thin"]] for chain in chains]) for name in names}


def pymc(file: Path, data: Values, names: list[str], run: Values) -> Values:
    trace = pm.sample(
        run["draws"] * run["thin"],
        tune=run["warmup"],
        chains=run["chains"],
        model=load_module(file).make_model(data),
        nuts_sampler="nutpie",
        nuts_sampler_kwargs={"low_rank_modified_mass_matrix": True} if "low_rank" in run else {},
        progressbar=False,
        compute_convergence_checks=False,
    )
    return {name: trace.posterior[name].values[:, :: run["thin"]] for name in names}


def stan(file: Path, data: Values, names: list[str], run: Values) -> Values:
    if not Path(file.name).exists():
        shutil.copy(file, file.name)
    fit = CmdStanModel(stan_file=file.name).sample(
        data,
        chains=run["chains"],
        iter_warmup=run["warmup"],
        iter_sampling=run["draws"] * run["thin"],
        thin=run["thin"],
        adapt_delta=run.get("adapt_delta"),
        show_progress=False,
    )
    return {name: _by_chain(fit.stan_variable(name), run["chains"]) for name in names}


def r_call(engine: str, file: Path, data: Values, names: list[str], run: Values, out: Path) -> str:
    def text(values: Values) -> str:
        pairs = (f"{k} = c({str(np.ravel(v).tolist())[1:-1]})" for k, v in values.items())
        return f"list({', '.join(pairs)})".replace("True", "TRUE")

    return f"fit_{engine}('{file}', {text(data)}, {text({'x': names})}$x, {text(run)}, '{out}')"


def _by_chain(rows: Any, chains: int) -> Any:
    return rows.reshape(chains, -1, *rows.shape[1:])


def main(run_folder: Path) -> None:
    project, stored = open_project(documented_models()), read_run(run_folder).models
    script = [f"source('{Path(__file__).with_suffix('.R')}')"]
    fits, from_r = [], {}
    for model in plan(project, Choices()):
        data, names = native(model.dataset.values), model.spec.variables
        for name, candidate in model.candidates.items():
            engine, file = candidate.spec.engine, project.root / candidate.spec.file
            run = stored[model.name].implementations[name].settings
            if engine in ("nimble", "r"):
                out = Path.cwd() / f"{model.name}-{name}.csv"
                script.append(r_call(engine, file, data, names, run, out))
                from_r[out] = run["chains"]
            else:
                fit = {"python": python, "pymc": pymc, "stan": stan}[engine]
                fits.append(fit(file, data, names, run))
    Path("fits.R").write_text("\n".join(script) + "\n")
    subprocess.run(["Rscript", "fits.R"], check=True)
    for out, chains in from_r.items():
        fits.append({"columns": _by_chain(pd.read_csv(out).to_numpy(), chains)})
    for draws in fits:
        print(az.summary(az.convert_to_inference_data(draws)).head())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
