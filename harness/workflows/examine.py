"""One model from its plan to its record: fit, compare the densities, assess, keep the files."""

import json
import shutil
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from harness.checks.density.request import DensityRequest, compare_densities
from harness.checks.protocol import Scope
from harness.core.columns import variable_of
from harness.core.folders import file_name
from harness.core.source import read_source
from harness.engines.fitting import Fit, fit
from harness.engines.serving import serve
from harness.project.candidates import Candidate
from harness.project.planner import ModelPlan
from harness.project.sources import CODE, needed_files
from harness.runs.baseline import ModelBaseline
from harness.runs.records import Densities, Implementation, Model
from harness.tasks.cache import CHECKSUMS
from harness.tasks.queue import Finished, Queue
from harness.tasks.task import LOG, RECEIPT, Runtime, Task
from harness.verdict.ledger import Entrant, Evidence
from harness.workflows.brief import Brief, assess_fits
from harness.workflows.judging import judge
from harness.workflows.muster import Muster

ASSESSMENT = Runtime("harness.workflows.assess")
ASSESSMENT_SECONDS = 1800


@dataclass(frozen=True)
class Examination:
    plan: ModelPlan
    evidence: tuple[Evidence, ...]  # the kinds of check that it is owed
    to_fit: Collection[str]
    baseline: ModelBaseline | None = None

    def scope(self, false_alarms: float) -> Scope:
        entrants = {
            n: Entrant(each.identity, each.spec.expect) for n, each in self.plan.candidates.items()
        }
        variables = tuple(dict.fromkeys(map(variable_of, self.plan.spec.variables)))
        return Scope(
            entrants,
            variables,
            self.plan.tolerance,
            self.evidence,
            false_alarms,
            self.plan.data_pairs,
        )


def submit_fits(
    queue: Queue, plan: ModelPlan, names: Collection[str]
) -> dict[str, Future[Finished[Fit]]]:
    """The slowest first."""
    candidates = sorted(names, key=lambda name: -plan.candidates[name].request.port.engine.cost)
    muster = Muster(plan, names)

    def submit(name: str) -> Future[Finished[Fit]]:
        def ended(future: Future[Finished[Fit]]) -> None:
            found = None if future.cancelled() or future.exception() else future.result().value
            muster.arrive(name, found.shapes if found else None)

        task = plan.candidates[name].task(fit, plan.candidates[name].request)
        future = queue.submit(f"{plan.name}/{name}", task, partial(muster.arrive, name))
        future.add_done_callback(ended)
        return future

    return {name: submit(name) for name in candidates}


def densities_of(
    queue: Queue, plan: ModelPlan, names: Collection[str], fits: Mapping[str, Fit]
) -> Densities:
    ports = {name: plan.candidates[name].request.port for name in names}
    able = [n for n in names if plan.candidates[n].spec.density and not ports[n].engine.stored]
    if fits.keys() >= set(names):  # a fit has already told whether there is a density
        able = [name for name in able if fits[name].parameters]
    without = [name for name in names if name not in able]
    if not able:
        return Densities(absent=without)
    draws = {name: kept for name in able if name in fits and (kept := fits[name].parameters)}
    task = Task(
        compare_densities,
        DensityRequest(plan.spec.variables, plan.spec.exchangeable, without, draws, plan.inferred),
        Runtime(compare_densities.__module__),
        plan.root,
        guests={name: plan.candidates[name].task(serve, ports[name]) for name in able},
    )
    found = queue.submit(f"{plan.name} (log densities)", task).result()
    return found.value or Densities(absent=without, broken=dict.fromkeys(able, found.error))


def conclude(
    queue: Queue,
    examination: Examination,
    scope: Scope,
    pending: Mapping[str, Future[Finished[Fit]]],
    run_folder: Path | None,
) -> Model:
    plan = examination.plan
    finished = {name: pending[name].result() for name in plan.candidates if name in pending}
    fits = {name: each.value for name, each in finished.items() if each.value}
    failures = {name: each.error for name, each in finished.items() if name not in fits}
    densities = densities_of(queue, plan, [n for n in plan.candidates if n not in failures], fits)
    failures |= {name: why for name, why in densities.unloaded.items() if name not in fits}
    brief = Brief(
        plan.name,
        scope,
        _record(plan, fits, densities),
        failures,
        densities,
        {name: finished[name].folder for name in fits},
        plan.spec.model_copy(update={"implementations": {}, "presets": {}}),
        plan.dataset,
        plan.coords,
        examination.baseline,
    )
    model, files = _assessed(queue, plan, brief) if fits else (judge(brief), None)
    for name, each in finished.items():
        model.implementations[name].reused = each.reused
    if run_folder:
        _keep_files(plan, model, finished, files, run_folder / model.folder)
    return model


def _assessed(queue: Queue, plan: ModelPlan, brief: Brief) -> tuple[Model, Path]:
    files = needed_files(plan.root, plan.spec.hook_files.values())
    task = Task(
        assess_fits, brief, ASSESSMENT, plan.root, files, ASSESSMENT_SECONDS, portable=False
    )
    found = queue.submit(plan.name, task).result()
    on_draws: list[Evidence] = ["draws", "exact", "baseline"]
    unmade = dict.fromkeys(on_draws, f"The fits could not be compared: {found.error}")
    return found.value or judge(brief, None, unmade), found.folder


def _record(plan: ModelPlan, fits: Mapping[str, Fit], densities: Densities) -> Model:
    """What is known before any comparison."""
    return Model(
        title=plan.spec.title,
        dataset=plan.dataset.name,
        data_hashes=plan.data_hashes,
        data=plan.data_pairs,
        folder=file_name(plan.name),
        tolerance=plan.tolerance,
        errata=plan.spec.errata,
        notes=plan.notes,
        implementations={
            name: _implementation(
                candidate, fits.get(name) or Fit("", rewrites=densities.rewrites.get(name, []))
            )
            for name, candidate in plan.candidates.items()
        },
    )


def _implementation(candidate: Candidate, found: Fit) -> Implementation:
    spec = candidate.spec
    return Implementation(
        engine=spec.engine,
        verdict="inconclusive",
        expect=spec.expect,
        because=spec.because,
        sampler=spec.sampler or found.sampler,
        settings=(asdict(found.lengths) if found.lengths else {}) | spec.options,
        seconds={phase: round(seconds, 4) for phase, seconds in found.seconds.items()},
        versions=found.versions,
        sources=candidate.digests,
        rewrites=found.rewrites,
        divergences=found.divergences,
        engine_waic=found.waic,
    )


def _keep_files(
    plan: ModelPlan,
    model: Model,
    finished: Mapping[str, Finished[Fit]],
    assessed: Path | None,
    folder: Path,
) -> None:
    copies = {f"{file_name(name)}.log": each.folder / LOG for name, each in finished.items()}
    if assessed:
        files = (file for file in assessed.rglob("*") if file.name not in (RECEIPT, CHECKSUMS))
        copies |= {str(file.relative_to(assessed)): file for file in files if file.is_file()}
    for name, file in copies.items():  # copytree would bury the cause of a full disk
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    for name in finished:
        model.implementations[name].log = f"{model.folder}/{file_name(name)}.log"
    sources = {name: _sources(candidate, plan.root) for name, candidate in plan.candidates.items()}
    folder.mkdir(exist_ok=True)
    (folder / "sources.json").write_text(json.dumps(sources, indent=1))


def _sources(candidate: Candidate, root: Path) -> dict[str, str]:
    """The text of an implementation's code, and never of the data files that it names."""
    code = [name for name in candidate.files[1:] if Path(name).suffix.lower() in CODE]
    shown = [] if candidate.request.port.engine.stored else [candidate.files[0], *code]
    return {name: read_source(root / name) for name in shown}
