"""JAGS's own test suite, unedited: `python -m benchmarks.classic_bugs [check|run] [NAME ...]`.

`check` compares each program's density in JAGS and in NIMBLE. `run` samples it in JAGS, for as
long as its script says, and compares the means with those that come with it. The suite is other
people's work, and is read from where NIMBLE installs it.
"""

import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from harness.core.columns import variable_of
from harness.engines import ENGINES
from harness.formats.r_dump import read_r_dump
from harness.project.choices import Choices
from harness.runs.records import Model
from harness.tasks import toolchain
from harness.tasks.queue import Resources
from harness.workflows.check import check_models

ALLOWED = 0.15  # posterior sds: the suite's own criterion
PRECISE = ALLOWED / 3  # a Monte Carlo error, in sds, that can tell such a difference


@dataclass(frozen=True)
class Script:
    path: Path

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}-{self.path.stem.removeprefix('test')}"

    def said(self, pattern: str) -> list[str]:
        text = re.sub(r"/\*.*?\*/|#[^\n]*", "", self.path.read_text("utf-8"), flags=re.DOTALL)
        return re.findall(rf"^\s*{pattern}", text, re.MULTILINE)

    def file(self, kind: str) -> str | None:
        names = self.said(rf'(?:{kind}) in "?([\w.-]+)')
        return json.dumps(str(self.path.with_name(names[0]))) if names else None

    def manifest(self, engines: list[str]) -> str:
        monitors = self.said(r"monitor (?:set )?([\w.]+)")
        *warmup, iterations = map(int, self.said(r"update +(\d+)"))
        thin = max(map(int, self.said(r"monitor.*thin\((\d+)\)")), default=1)
        lines = [f"[models.{self.name}]", f"data = {self.file('data')}"]
        lines += [f"variables = {json.dumps(sorted({*monitors} - {'deviance'}))}"]
        lines += [f"inits = {inits}" for inits in [self.file("inits|parameters")] if inits]
        lengths = f"chains = 2, warmup = {sum(warmup)}, draws = {iterations // thin}, thin = {thin}"
        lines += [f"sampling = {{ {lengths}, time_limit = 1800 }}"]
        for engine in engines:
            lines += [f"[models.{self.name}.implementations.{engine}]", f'engine = "{engine}"']
            lines += [f"file = {self.file('model')}"]
            lines += ["options = { glm = true }"] * (
                engine == "jags" and bool(self.said("load glm"))
            )
        return "\n".join(lines) + "\n"

    def published(self) -> dict[str, tuple[float, float, float]]:
        """Each scalar's mean, sd and Monte Carlo error."""
        path = self.path.with_name(f"bench-{self.path.stem}.R")
        if not path.exists():
            return {}
        text = path.read_text("utf-8")
        table = read_r_dump(path.open)["benchstats"].astype(float).reshape(-1, 4)
        names = re.findall(r'"([^"]+)"', text.partition("structure")[2].partition('"Mean"')[0])
        names = names or self.said(r"monitor (?:set )?([\w.]+)")
        return {name: (row[0], row[1], row[3]) for name, row in zip(names, table, strict=True)}


def suite() -> Path:
    return toolchain.ensure(ENGINES["nimble"].packages, print) / "lib/R/library/nimble/classic-bugs"


def density_outcome(model: Model) -> str:
    if model.verdict == "agree":
        return "same"
    reasons = (each.reason for each in model.implementations.values() if each.verdict != "agree")
    return f"{model.verdict}: {' '.join(dict.fromkeys(reasons)):.400}"


def means_outcome(script: Script, result: harness.Result) -> str:
    fit = result.summary.models[script.name].implementations["jags"]
    if not fit.draws:
        return f"failed: {fit.reason:.400}"
    table = result.parameters.query("model == @script.name").set_index("scalar")
    missed, vague, published = [], 0, script.published()
    for scalar, (mean, sd, error) in published.items():
        if variable_of(scalar) == "deviance" or not np.isfinite(mean):
            continue
        ours = table.loc[scalar]
        gap, errors = abs(ours["mean"] - mean), np.hypot(error, np.nan_to_num(ours["mcse"]))
        vague += errors > PRECISE * sd
        if gap > max(ALLOWED * sd, 4 * errors, 1e-6 * abs(mean)):
            missed.append(f"{scalar} is {ours['mean']:.4g}, not {mean:.4g} (sd {sd:.2g})")
    if missed:
        return f"missed: {'; '.join(missed):.400}"
    return f"reproduced: {len(published)} means, {vague} imprecise" if published else "ran"


def main(job: str = "check", *names: str) -> None:
    every = map(Script, sorted(suite().glob("vol*/*/test*.cmd")))
    scripts = [each for each in every if not names or each.name in names]
    engines = ["jags", "nimble"] if job == "check" else ["jags"]
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "harness.toml")
        manifest.write_text("".join(each.manifest(engines) for each in scripts), "utf-8")
        if job == "check":
            models = check_models(manifest, Choices(), Resources(), None, "").models
            outcomes = {name: density_outcome(model) for name, model in models.items()}
        else:
            result = harness.run(manifest=manifest)
            outcomes = {each.name: means_outcome(each, result) for each in scripts}
    for name, outcome in outcomes.items():
        print(f"{name:12} {outcome}")
    kinds = [outcome.partition(":")[0] for outcome in outcomes.values()]
    print(", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
