"""Find out what each engine can do here, by having it fit a small project."""

from pathlib import Path

from harness.engines import ENGINES
from harness.project.choices import Choices
from harness.project.manifest import open_project
from harness.project.planner import plan
from harness.tasks.queue import Queue, Resources
from harness.workflows.examine import densities_of, submit_fits


def try_engines(folder: Path, resources: Resources) -> dict[str, tuple[bool, str]]:
    """For each engine, whether it works, and what was found."""
    engines = tuple(name for name, each in ENGINES.items() if each.installed and not each.stored)
    choices = Choices(engines=engines, sampling={"chains": 1, "draws": 100})
    (model,) = plan(open_project(folder), choices)
    with Queue(resources) as queue:
        finished = {
            n: each.result() for n, each in submit_fits(queue, model, model.candidates).items()
        }
        fits = {name: each.value for name, each in finished.items() if each.value}
        densities = densities_of(queue, model, fits, fits)
    findings = {}
    for name in model.candidates:
        if error := finished[name].error or (densities.unloaded | densities.broken).get(name):
            findings[name] = False, error
        else:
            versions = ", ".join(" ".join(pair) for pair in fits[name].versions.items())
            findings[name] = True, f"samples and gives log densities ({versions})"
    return findings
