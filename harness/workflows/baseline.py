"""Record a stored run as a baseline."""

from collections.abc import Collection
from pathlib import Path

from harness.checks.baseline import record_posterior
from harness.core.errors import InputError, listing, suggest
from harness.core.layout import align
from harness.formats.draws import read_draws
from harness.runs.baseline import ModelBaseline, read_baseline, update_baseline
from harness.runs.folder import read_run
from harness.runs.records import Model


def record_baseline(
    run_folder: Path, path: Path, names: Collection[str], *, whole_project: bool
) -> str:
    """Say what was done. A run of a `whole_project` shows which of the file's models are gone."""
    models = read_run(run_folder).models
    for name in names:
        if name not in models:
            raise InputError(f"{run_folder} has no model '{name}'. {suggest(name, models)}")
    models = {name: models[name] for name in names or models}
    if doubtful := [name for name, model in models.items() if model.verdict != "agree"]:
        raise InputError(
            f"{run_folder}: a baseline needs a run in which all is as expected, "
            f"and {listing(doubtful)} is not. Nothing was recorded."
        )
    before = read_baseline(path).models if path.exists() else {}
    gone = [name for name in before if whole_project and name not in models]
    update_baseline(
        path, {name: _record(model, run_folder) for name, model in models.items()}, gone
    )
    dropped = f", and dropped {listing(gone)}, which the manifest no longer has" if gone else ""
    return f"Recorded {', '.join(models)} in {path}{dropped}"


def _record(model: Model, run_folder: Path) -> ModelBaseline:
    sound = {
        n: e.draws for n, e in model.implementations.items() if e.expect == "agree" and e.draws
    }
    if not sound or model.threshold is None:
        raise InputError(
            f"{run_folder} holds no checked draws to record. Use a folder that `run` wrote."
        )
    return record_posterior(
        align({name: read_draws(run_folder / file) for name, file in sound.items()}), model
    )
