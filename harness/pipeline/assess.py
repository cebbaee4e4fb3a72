"""From one model's draws to its record, tables and figures."""

from pathlib import Path

import numpy as np

from harness.align.arviz import write_netcdf
from harness.align.layout import align
from harness.draws import Draws
from harness.execute.task import Workspace
from harness.fit.precision import TOLERANCE
from harness.fit.sampling import load_draws
from harness.folders import file_name
from harness.judge.evidence import Evidence, gather
from harness.judge.means import mark_means
from harness.judge.predictive import predictive
from harness.judge.published import reproduce
from harness.judge.reference import Reference, exact_reference
from harness.judge.tables import key_scalars, pair_records, pair_table, parameter_table
from harness.judge.verdicts import rule
from harness.pipeline.baseline import baseline_reference, efficiency_losses
from harness.pipeline.brief import Brief
from harness.pipeline.illustrate import illustrate
from harness.records import BASELINE, EXACT, Estimate, Implementation, Model
from harness.store.tables import write_table
from harness.usercode import attempt, load_function, native


def assess_fits(brief: Brief, workspace: Workspace) -> Model:
    """The task that follows a model's fits."""
    workspace.progress("comparing")
    assert brief.spec
    fits = {name: load_draws(folder) for name, folder in brief.fit_folders.items()}
    aligned = align(fits, brief.spec.dims, brief.coords)
    brief.model.notes += aligned.notes
    for name, why in aligned.misfits.items():
        brief.model.implementations[name].verdict = "failed"
        brief.model.implementations[name].reason = why
    return assess(brief, aligned.fits, workspace.folder) if aligned.fits else brief.model


def assess(brief: Brief, fits: dict[str, Draws], folder: Path) -> Model:
    model = brief.model
    tolerance = model.tolerance or TOLERANCE
    expected = [name for name, each in model.implementations.items() if each.expect == "differ"]
    references = _references(brief, next(iter(fits.values())))
    evidence = gather(fits, references, expected, brief.false_alarms)
    for name, ruling in rule(evidence, tolerance, model.densities, expected).items():
        record = model.implementations[name]
        record.verdict, record.reason = ruling.verdict, ruling.reason
        record.resolution, record.caught_by = ruling.resolution, ruling.caught_by
        record.draws = f"{model.folder}/{file_name(name)}.nc"
        write_netcdf(fits[name], folder / f"{file_name(name)}.nc")
        model.implementations[name] = _with_diagnostics(record, fits[name], evidence, name)
    agreeing = [name for name, each in model.implementations.items() if each.verdict == "agree"]
    model.notes += mark_means(evidence, agreeing)
    if brief.baseline and BASELINE in references:
        model.notes += efficiency_losses(brief.baseline, model)

    key = key_scalars(evidence)
    parameters = parameter_table(evidence)
    model.scalars, model.threshold = len(evidence.names), evidence.threshold
    model.pairs = pair_records(evidence, tolerance, key)
    for scalar in (evidence.names[at] for at in key):
        rows = parameters[parameters["scalar"] == scalar].set_index("implementation")
        model.parameters[scalar] = {
            str(n): Estimate.model_validate(dict(row)) for n, row in rows.iterrows()
        }
    for title, table in ("parameters", parameters), ("pairs", pair_table(evidence, tolerance)):
        table.insert(0, "dataset", model.dataset)
        table.insert(0, "model", brief.name)
        write_table(table, folder / f"{title}.csv")
    _add_declared(brief, fits, evidence, agreeing)
    illustrate(brief, fits, evidence, key, folder)
    return model


def _references(brief: Brief, like: Draws) -> dict[str, Reference]:
    references = {}
    if brief.spec and brief.spec.exact and brief.dataset:
        with attempt("The exact posterior was not used", brief.model.unsettled):
            marginals = load_function(brief.spec.exact)(native(dict(brief.dataset.values)))
            references[EXACT] = exact_reference(marginals, like)
    if brief.baseline and (recorded := baseline_reference(brief.baseline, like, brief.model)):
        references[BASELINE] = recorded
    return {title: each for title, each in references.items() if each.covers.any()}


def _with_diagnostics(
    record: Implementation, draws: Draws, evidence: Evidence, name: str
) -> Implementation:
    summary = evidence.summaries[name]
    ess = np.fmin.reduce(summary["ess_bulk"])
    seconds = record.seconds.get("warmup", 0) + record.seconds.get("sample", 0)
    thin = record.settings.get("thin")
    found = {
        "settings": {"chains": draws.chains, "draws": draws.length} | record.settings,
        "ess_bulk": ess,
        "ess_tail": np.fmin.reduce(summary["ess_tail"]),
        "r_hat": np.fmax.reduce(summary["r_hat"]),
        "ess_per_second": ess / seconds if seconds else None,
        "ess_per_iteration": ess / (draws.chains * draws.length * thin) if thin else None,
    }
    if record.divergences is None:
        found["divergences"] = draws.divergences
    return Implementation(**record.model_dump() | found)


def _add_declared(
    brief: Brief, fits: dict[str, Draws], evidence: Evidence, agreeing: list[str]
) -> None:
    """The extras that a manifest may ask for. None bears on the verdict."""
    spec, dataset, model = brief.spec, brief.dataset, brief.model
    if spec is None or dataset is None:
        return
    if spec.log_likelihood:
        with attempt("WAIC and LOO were not computed", model.notes):
            function, data = load_function(spec.log_likelihood), native(dict(dataset.values))
            for name in evidence.features:
                model.implementations[name].predictive = predictive(function, data, fits[name])
    for entry in spec.published:
        if entry.dataset == dataset.name:
            with attempt("A published figure was left out", model.notes):
                model.published += reproduce(entry, evidence, agreeing)
