"""Find out what each engine can do here, by having it fit a small project."""

from pathlib import Path

from harness.pipeline.dispatch import Dispatcher, Execution
from harness.plan.manifest import open_project
from harness.plan.planner import Choices, plan


def examine(folder: Path, execution: Execution) -> dict[str, tuple[bool, str]]:
    """For each engine, whether it works, and what was found."""
    project = open_project(folder)
    (model,) = plan(project, Choices(sampling={"chains": 1, "draws": 100}))
    with execution.start() as runner:
        dispatcher = Dispatcher(project, runner, execution)
        pending = {name: dispatcher.fit(model, name) for name in model.candidates}
        fits = {name: future.result() for name, future in pending.items()}
        points = {name: fit.value.points for name, fit in fits.items() if not fit.error}
        _, errors = dispatcher.densities(model, points, from_draws=True)
    findings = {}
    for name, fit in fits.items():
        if error := fit.error or errors.get(name):
            findings[name] = False, error
        else:
            versions = ", ".join(" ".join(pair) for pair in fit.value.versions.items())
            findings[name] = True, f"samples and gives log densities ({versions})"
    return findings
