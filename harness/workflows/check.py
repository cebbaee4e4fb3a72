"""Compare log densities alone. Chains run only to size a difference that should be small."""

import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from harness.project.choices import Choices
from harness.project.planner import ModelPlan
from harness.runs.folder import writing_run
from harness.runs.records import Run
from harness.tasks.queue import Queue, Resources
from harness.workflows.examine import Examination
from harness.workflows.publish import new_run, publish
from harness.workflows.schedule import Source, examine_all, plan_all


def check_models(
    source: Source, choices: Choices, resources: Resources, out: Path | None, command: str
) -> Run:
    started = time.time()
    with writing_run(out) if out else nullcontext() as folder, Queue(resources) as queue:
        examinations = [_examination(each) for each in plan_all(source, choices, queue)]
        run = new_run(examine_all(examinations, queue, folder), command, started)
        if folder:
            publish(run, folder)
    return run


def _examination(plan: ModelPlan) -> Examination:
    code = {n: each for n, each in plan.candidates.items() if not each.request.port.engine.stored}
    notes = [
        f"{n} was not checked: stored draws have no log density."
        for n in plan.candidates
        if n not in code
    ]
    close = [name for name, each in code.items() if each.spec.expect == "close"]
    partners = [
        name for name, each in code.items() if each.spec.expect == "agree" and each.spec.density
    ]
    # A handwritten sampler is cheap, but may turn out to have no density.
    partners.sort(key=lambda n: (not (engine := code[n].request.port.engine).compiles, engine.cost))
    narrowed = replace(plan, candidates=code, notes=plan.notes + notes)
    return Examination(narrowed, ("density",), close and close + partners[:1])
