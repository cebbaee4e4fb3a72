"""The main job: fit every implementation, make every check, and store the run."""

import time
from pathlib import Path

from harness.project.choices import Choices
from harness.project.planner import ModelPlan
from harness.runs.baseline import Baseline, read_baseline
from harness.runs.folder import writing_run
from harness.runs.records import Run
from harness.tasks.queue import Queue, Resources
from harness.verdict.ledger import Evidence
from harness.workflows.examine import Examination
from harness.workflows.publish import new_run, publish
from harness.workflows.schedule import Source, examine_all, plan_all, unchecked

REMOVED = (
    "The baseline has this model, but the manifest does not. "
    "If it is meant to be gone, run `harness baseline`."
)


def run_models(
    source: Source,
    choices: Choices,
    resources: Resources,
    out: Path,
    command: str,
    baseline_file: Path | None = None,
) -> Run:
    started = time.time()
    with writing_run(out) as folder, Queue(resources) as queue:
        baseline = read_baseline(baseline_file) if baseline_file else None
        examinations = [_examination(each, baseline) for each in plan_all(source, choices, queue)]
        models = examine_all(examinations, queue, folder)
        if baseline and choices.all_models:
            models |= {name: unchecked(REMOVED) for name in baseline.models if name not in models}
        run = new_run(models, command, started, choices.seed, choices.preset)
        publish(run, folder)
    return run


def _examination(plan: ModelPlan, baseline: Baseline | None) -> Examination:
    asked: dict[Evidence, object] = {
        "exact": plan.spec.exact,
        "baseline": baseline,
        "density": True,
        "draws": True,
    }
    evidence = tuple(kind for kind, wanted in asked.items() if wanted)
    return Examination(
        plan, evidence, list(plan.candidates), baseline.models.get(plan.name) if baseline else None
    )
