"""The last step of every command that stores a run."""

import os
import platform
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from harness.runs.records import Model, Run

PHASES = ("compile", "pilot", "warmup", "sample", "cpu")


def new_run(
    models: dict[str, Model],
    command: str,
    started: float,
    seed: int | None = None,
    preset: str | None = None,
) -> Run:
    return Run(
        harness=version("posterior-harness"),
        command=command,
        created=datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"),
        seed=seed,
        preset=preset,
        seconds=round(time.time() - started, 1),
        machine={
            "system": platform.platform(),
            "cores": str(os.cpu_count()),
            "python": platform.python_version(),
        },
        models=models,
    )


def publish(run: Run, folder: Path) -> None:
    import pandas as pd

    from harness.report.junit import junit_xml
    from harness.report.pages import write_pages
    from harness.runs.folder import SUMMARY
    from harness.runs.tables import save_table

    columns = {"engine", "verdict", "expect", "resolution", "reused", "sampler", "divergences"}
    columns |= {"ess_bulk", "ess_tail", "r_hat", "ess_per_second"}
    rows = [
        {"model": title, "dataset": model.dataset, "implementation": name}
        | each.model_dump(include=columns)
        | {key: each.settings.get(key) for key in ("chains", "warmup", "draws", "thin")}
        | {f"{phase}_seconds": each.seconds.get(phase) for phase in PHASES}
        for title, model in run.models.items()
        for name, each in model.implementations.items()
    ]
    save_table(pd.DataFrame(rows, columns=None if rows else ["model"]), folder / "fits.csv")
    (folder / SUMMARY).write_text(run.model_dump_json(indent=1), encoding="utf-8")
    (folder / "junit.xml").write_bytes(junit_xml(run))
    write_pages(run, folder)
