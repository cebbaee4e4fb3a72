"""Examine several models side by side. One that breaks costs no other its result."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.core.contrast import FALSE_ALARMS
from harness.core.errors import describe
from harness.project.capturing import Capturer
from harness.project.choices import Choices
from harness.project.comparison import Comparison, plan_comparison
from harness.project.manifest import open_project
from harness.project.planner import ModelPlan, plan
from harness.runs.records import Model
from harness.tasks.queue import Queue
from harness.workflows.examine import Examination, conclude, submit_fits

Source = Path | Comparison | None  # a manifest, files without one, or else the nearest manifest


def plan_all(source: Source, choices: Choices, queue: Queue) -> list[ModelPlan]:
    if isinstance(source, Comparison):
        return [plan_comparison(source, choices, queue)]
    project = open_project(source)
    return plan(project, choices, Capturer(project.root, queue))


def examine_all(
    examinations: list[Examination], queue: Queue, folder: Path | None
) -> dict[str, Model]:
    # The biggest model goes first, so that its long assessment is not left to run alone.
    busy = sorted((e for e in examinations if e.plan.candidates), key=lambda e: -len(e.to_fit))
    scopes = [each.scope(FALSE_ALARMS / len(busy)) for each in busy]
    models = {
        each.plan.name: unchecked(" ".join(each.plan.notes), each.plan) for each in examinations
    }
    fits = [submit_fits(queue, each.plan, each.to_fit) for each in busy]
    threads = ThreadPoolExecutor(len(examinations))
    work = zip(busy, scopes, fits, strict=True)
    concluding = [threads.submit(conclude, queue, *each, folder) for each in work]
    threads.shutdown(wait=False)  # an interruption must not wait for a download
    for each, future in zip(busy, concluding, strict=True):
        try:
            models[each.plan.name] = future.result()
        except OSError:  # a full disk is no fault of this model's
            raise
        except Exception as error:
            traceback.print_exc()
            why = f"Its checks broke: {describe(error, each.plan.root)}"
            models[each.plan.name] = unchecked(why, each.plan)
    return models


def unchecked(why: str, plan: ModelPlan | None = None) -> Model:
    """A model that was asked for, and on which no check could be made."""
    return Model(
        title=plan.spec.title if plan else "",
        dataset="not run",
        implementations={},
        unsettled=[why],
    )
