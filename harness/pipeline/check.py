"""Compare log densities alone, without running the chains."""

import time
from pathlib import Path

from harness.judge.verdicts import Ruling, rule_on_densities
from harness.pipeline.dispatch import Dispatcher, Execution
from harness.pipeline.publish import new_run
from harness.plan.manifest import open_project
from harness.plan.planner import Choices, ModelPlan, plan
from harness.records import Implementation, Model, Run


def check_models(
    manifest: Path | None, choices: Choices, execution: Execution, command: str
) -> Run:
    started = time.time()
    project = open_project(manifest)
    plans = plan(project, choices)
    with execution.start() as runner:
        dispatcher = Dispatcher(project, runner, execution)
        return new_run({each.name: _check(dispatcher, each) for each in plans}, command, started)


def _check(dispatcher: Dispatcher, plan: ModelPlan) -> Model:
    specs = {name: each.spec for name, each in plan.candidates.items()}
    with_code = [name for name, spec in specs.items() if spec.engine != "draws"]
    function = "harness.fit.density:starting_points"
    pending = {
        name: dispatcher.submit(plan, name, function, plan.candidates[name].request.port, "start")
        for name in with_code
    }
    starts = {name: future.result() for name, future in pending.items()}
    offered = {name: each.value for name, each in starts.items() if not each.error}
    densities, errors = dispatcher.densities(plan, offered, from_draws=False)
    errors |= {name: each.error for name, each in starts.items() if each.error}
    names = with_code or list(specs)
    expected = [name for name in names if specs[name].expect == "differ"]
    rulings = rule_on_densities(names, densities, expected)
    rulings |= {name: Ruling("failed", error) for name, error in errors.items()}
    return Model(
        title=plan.spec.title,
        dataset=plan.dataset.name,
        densities=densities,
        implementations={
            name: Implementation(
                **specs[name].model_dump(include={"engine", "expect", "because"}), **vars(ruling)
            )
            for name, ruling in rulings.items()
        },
    )
