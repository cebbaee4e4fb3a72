"""Hand a project's tasks to the runner."""

import os
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from harness.engines.protocol import Point
from harness.execute.runner import Outcome, Runner, Watcher
from harness.execute.task import Task
from harness.fit.density import DensityRequest
from harness.judge.densities import compare_densities, plan_probes
from harness.plan.manifest import Project
from harness.plan.planner import ModelPlan
from harness.records import DensityPair


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of this changes its draws."""

    jobs: int | None = None
    fresh: bool = False
    scheduler: str | None = None
    memory_limit: float | None = None  # GB for each fit
    watcher: Watcher = field(default=lambda label, phase: None)

    def start(self) -> Runner:
        jobs = self.jobs or len(os.sched_getaffinity(0))
        return Runner(jobs, self.watcher, fresh=self.fresh, scheduler=self.scheduler)


@dataclass(frozen=True)
class Dispatcher:
    project: Project
    runner: Runner
    execution: Execution

    def submit(
        self, plan: ModelPlan, name: str, function: str, request: Any, purpose: str = ""
    ) -> Future[Outcome]:
        """Run a function in the process that this implementation needs."""
        candidate, gigabytes = plan.candidates[name], self.execution.memory_limit
        task = Task(
            function,
            request,
            candidate.runtime,
            self.project.root,
            candidate.files,
            candidate.request.time_limit,
            gigabytes and gigabytes * 1e9,
        )
        return self.runner.submit(f"{plan.name}/{name}{purpose and f' ({purpose})'}", task)

    def fit(self, plan: ModelPlan, name: str) -> Future[Outcome]:
        request = plan.candidates[name].request
        if request.port.program.engine == "draws":
            return self.submit(plan, name, "harness.fit.stored:read", request.port)
        return self.submit(plan, name, "harness.fit.sampling:fit", request)

    def densities(
        self, plan: ModelPlan, offered: Mapping[str, list[Point]], *, from_draws: bool
    ) -> tuple[list[DensityPair], dict[str, str]]:
        """Compare log densities near the offered points. Also return the errors, by name."""
        offered = {n: points for n, points in offered.items() if plan.candidates[n].spec.density}
        probes = plan_probes(offered)
        pending = {
            name: self.submit(
                plan,
                name,
                "harness.fit.density:log_densities",
                DensityRequest(plan.candidates[name].request.port, probe.points),
                "log density",
            )
            for probe in probes
            for name in probe.members
        }
        outcomes = {name: future.result() for name, future in pending.items()}
        errors = {name: each.error for name, each in outcomes.items() if each.error}
        values = {name: each.value for name, each in outcomes.items() if not each.error}
        return compare_densities(offered, probes, values, from_draws=from_draws), errors
