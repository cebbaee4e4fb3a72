"""The main job: fit every implementation, compare the fits, and store the run."""

import json
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from harness.execute.cache import CHECKSUMS
from harness.execute.runner import Outcome
from harness.execute.task import LOG, RESULT, Runtime, Task
from harness.fit.sampling import Fit
from harness.folders import file_digest, file_name
from harness.judge.contrast import FALSE_ALARMS
from harness.pipeline.brief import Brief
from harness.pipeline.dispatch import Dispatcher, Execution
from harness.pipeline.publish import new_run, publish
from harness.plan.manifest import open_project
from harness.plan.planner import Candidate, Choices, ModelPlan, plan
from harness.plan.sources import CODE, needed_files
from harness.records import Implementation, Model, Run
from harness.store.baseline import Baseline, read_baseline
from harness.store.folder import writing_run

SLOWEST_FIRST = ("stan", "nimble", "r", "pymc", "python", "draws")  # with nothing built yet
ASSESSMENT = Runtime("harness.pipeline.assess")
ASSESSMENT_SECONDS = 1800


def run_models(
    manifest: Path | None,
    choices: Choices,
    execution: Execution,
    out: Path,
    command: str,
    baseline_file: Path | None = None,
) -> Run:
    started = time.time()
    with writing_run(out) as folder:
        project = open_project(manifest)
        baseline = read_baseline(baseline_file) if baseline_file else None
        plans = plan(project, choices)
        with execution.start() as runner:
            dispatcher = Dispatcher(project, runner, execution)
            fits = _submit_fits(dispatcher, plans)
            share = FALSE_ALARMS / len(plans)
            threads = ThreadPoolExecutor(len(plans))
            finishing = {
                each.name: threads.submit(
                    _finish, dispatcher, each, fits[each.name], share, baseline, folder
                )
                for each in plans
            }
            threads.shutdown(wait=False)  # an interruption must not wait for a download
            models = {name: future.result() for name, future in finishing.items()}
        run = new_run(models, command, started, choices.seed, choices.preset)
        publish(run, folder)
    return run


def _submit_fits(
    dispatcher: Dispatcher, plans: list[ModelPlan]
) -> dict[str, dict[str, Future[Outcome]]]:
    """The biggest model goes first, so that its long assessment is not left to run alone."""
    fits = {}
    for each in sorted(plans, key=lambda each: -len(each.candidates)):
        rank = {n: SLOWEST_FIRST.index(found.spec.engine) for n, found in each.candidates.items()}
        fits[each.name] = {n: dispatcher.fit(each, n) for n in sorted(rank, key=rank.__getitem__)}
    return fits


def _finish(
    dispatcher: Dispatcher,
    plan: ModelPlan,
    pending: dict[str, Future[Outcome]],
    false_alarms: float,
    baseline: Baseline | None,
    run_folder: Path,
) -> Model:
    """Wait for one model's fits, have them assessed, and gather the model's files."""
    root = dispatcher.project.root
    outcomes = {name: pending[name].result() for name in plan.candidates}
    fitted = {name: each for name, each in outcomes.items() if not each.error}
    points = {name: each.value.points for name, each in fitted.items()}
    densities, errors = dispatcher.densities(plan, points, from_draws=True)
    model = Model(
        title=plan.spec.title,
        dataset=plan.dataset.name,
        data_hashes=plan.dataset.hashes(),
        folder=file_name(plan.name),
        tolerance=plan.tolerance,
        errata=plan.spec.errata,
        implementations={
            n: _record(plan.candidates[n], each, root) for n, each in outcomes.items()
        },
        densities=densities,
        unsettled=[f"The log density of {n} could not be checked: {e}" for n, e in errors.items()],
    )
    recorded = baseline.models.get(plan.name) if baseline else None
    if baseline and not recorded:
        model.unsettled.append("The baseline does not have this model. Record a new baseline.")
    folders = {name: each.folder for name, each in fitted.items()}
    spec = plan.spec.model_copy(update={"implementations": {}, "presets": {}})
    brief = Brief(
        plan.name, model, false_alarms, folders, spec, plan.dataset, plan.coords, recorded
    )
    hooks = (
        hook.rpartition(":")[0] for hook in (spec.exact, spec.log_likelihood, spec.figures) if hook
    )
    task = Task(
        "harness.pipeline.assess:assess_fits",
        brief,
        ASSESSMENT,
        root,
        needed_files(root, hooks),
        ASSESSMENT_SECONDS,
        portable=False,
    )
    assessed = dispatcher.runner.submit(plan.name, task).result()

    folder = run_folder / model.folder
    for file in assessed.folder.rglob("*"):  # copytree would bury the cause of a full disk
        if file.is_file() and file.name not in (RESULT, CHECKSUMS):
            copy = folder / file.relative_to(assessed.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    if assessed.error:
        for name in fitted:
            model.implementations[name].reason = f"The fits could not be compared: {assessed.error}"
    else:
        model = assessed.value
    for name, outcome in outcomes.items():
        record = model.implementations[name]
        record.reused, record.log = outcome.reused, f"{model.folder}/{file_name(name)}.log"
        shutil.copyfile(outcome.folder / LOG, run_folder / record.log)
    sources = {name: _sources(candidate, root) for name, candidate in plan.candidates.items()}
    (folder / "sources.json").write_text(json.dumps(sources, indent=1))
    return model


def _record(candidate: Candidate, outcome: Outcome, root: Path) -> Implementation:
    """What is known before any comparison. Until there is one, the verdict is `failed`."""
    spec, fit = candidate.spec, outcome.value or Fit("")
    return Implementation(
        engine=spec.engine,
        verdict="failed",
        reason=outcome.error or "",
        expect=spec.expect,
        because=spec.because,
        sampler=spec.sampler or fit.sampler,
        settings=(asdict(fit.lengths) if fit.lengths else {}) | spec.options,
        seconds={phase: round(seconds, 4) for phase, seconds in fit.seconds.items()},
        versions=fit.versions,
        sources={name: file_digest(root / name) for name in candidate.files},
        divergences=fit.divergences,
        engine_waic=fit.waic,
    )


def _sources(candidate: Candidate, root: Path) -> dict[str, str]:
    """The text of an implementation's code, and never of the data files that it names."""
    code = [name for name in candidate.files[1:] if Path(name).suffix.lower() in CODE]
    shown = [] if candidate.spec.engine == "draws" else [candidate.files[0], *code]
    return {name: (root / name).read_text("utf-8", "replace") for name in shown}
