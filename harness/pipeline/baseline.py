"""Record a run as a baseline, and judge later runs against it."""

from pathlib import Path

import numpy as np

from harness.draws import Array, Draws
from harness.errors import InputError, listing
from harness.judge.evidence import marginal_moments
from harness.judge.features import KNOT_SHARES
from harness.judge.reference import Reference
from harness.judge.summary import QUANTILES, summarise
from harness.readers.draws import read_draws
from harness.records import Model
from harness.store.baseline import ModelBaseline, Scalar, update_baseline
from harness.store.folder import read_run

LARGE_LOSS = 4  # times fewer effective draws per iteration


def record_baseline(run_folder: Path, path: Path) -> list[str]:
    models = read_run(run_folder).models
    if doubtful := [name for name, model in models.items() if model.verdict != "agree"]:
        raise InputError(
            f"{run_folder}: a baseline needs a run in which all is as expected, "
            f"and {listing(doubtful)} is not. Nothing was recorded."
        )
    update_baseline(path, {name: _record(model, run_folder) for name, model in models.items()})
    return list(models)


def baseline_reference(baseline: ModelBaseline, like: Draws, model: Model) -> Reference | None:
    """None if the baseline does not apply. What cannot be checked is noted in `model`."""
    changed = [n for n, was in baseline.data_hashes.items() if model.data_hashes.get(n, was) != was]
    if changed or (baseline.data_hashes and not baseline.data_hashes.keys() & model.data_hashes):
        model.unsettled.append(
            f"The data has changed since the baseline was recorded on {baseline.dataset} "
            f"({listing(changed or baseline.data_hashes)}), so the baseline was not used. "
            "Restore the data, or record a new baseline."
        )
        return None
    names = [name for _, name, _ in like.scalars()]
    if unmatched := sorted({*names} ^ {*baseline.scalars}):
        model.unsettled.append(
            f"Only one of this run and the baseline has {listing(unmatched, 6)}. "
            "Record a new baseline."
        )

    def column(key: str, length: int) -> Array:
        rows = (baseline.scalars.get(name) for name in names)
        return np.array([getattr(row, key, [np.nan] * length) for row in rows], dtype=float)

    knots = column("knots", len(KNOT_SHARES))
    summary = {key: knots[:, np.abs(KNOT_SHARES - p).argmin()] for key, p in QUANTILES.items()}
    summary |= {key: np.full(len(names), np.nan) for key in ("mean", "mcse", "sd")}
    return Reference(knots, {key: column(key, 4) for key in ("mean", "variance", "ess")}, summary)


def efficiency_losses(baseline: ModelBaseline, model: Model) -> list[str]:
    return [
        f"{name} has lost efficiency: {now:.2g} effective draws per iteration, "
        f"against {was:.2g} in the baseline."
        for name, each in model.implementations.items()
        if (now := each.ess_per_iteration) and (was := baseline.ess_per_iteration.get(name))
        if was > LARGE_LOSS * now
    ]


def _record(model: Model, run_folder: Path) -> ModelBaseline:
    """Pool the agreeing implementations, each weighted by its effective draws."""
    agreeing = {
        name: each for name, each in model.implementations.items() if each.verdict == "agree"
    }
    if not agreeing:
        raise InputError(f"{run_folder}: no implementation agrees, so there is nothing to record.")
    fits = [read_draws(run_folder / str(each.draws)) for each in agreeing.values()]
    knots = _rounded(np.median([summarise(draws)["knots"] for draws in fits], axis=0))
    found = [marginal_moments(draws, knots) for draws in fits]
    ess = np.array([each["ess"] for each in found])
    mean, variance = (
        np.average([each[key] for each in found], axis=0, weights=ess).round(4)
        for key in ("mean", "variance")
    )
    rows = zip(knots, mean, variance, ess.sum(axis=0).astype(int), strict=True)
    return ModelBaseline(
        dataset=model.dataset,
        data_hashes=model.data_hashes,
        ess_per_iteration={
            name: float(f"{each.ess_per_iteration:.2g}")
            for name, each in agreeing.items()
            if each.ess_per_iteration
        },
        scalars={
            name: Scalar(**{k: v.tolist() for k, v in zip(Scalar.model_fields, row, strict=True)})
            for (_, name, _), row in zip(fits[0].scalars(), rows, strict=True)
        },
    )


def _rounded(knots: Array) -> Array:
    """To six digits, or more for a scalar that is large beside its spread."""
    span = np.ptp(knots, axis=1)
    ratio = np.abs(knots).max(axis=1) / np.where(span > 0, span, np.inf)
    digits = np.clip(np.log10(ratio + 1) + 5, 6, 17).astype(int)
    return np.array(
        [[float(f"{x:.{n}g}") for x in row] for row, n in zip(knots, digits, strict=True)]
    )
