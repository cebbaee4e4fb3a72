"""From one model's draws to its record, tables and figures."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.checks.baseline import baseline_reference, efficiency_losses
from harness.checks.exact import exact_reference
from harness.checks.measurements import Measurements, Reference, measure
from harness.core.errors import InputError
from harness.core.folders import file_name
from harness.core.layout import Layout
from harness.core.usercode import attempt, load_function, native
from harness.estimates.means import mark_means
from harness.estimates.predictive import predictive
from harness.estimates.published import reproduce
from harness.estimates.tables import key_scalars, pair_records, pair_table, parameter_table
from harness.formats.arviz import write_netcdf
from harness.runs.records import Estimate, Implementation, Model
from harness.runs.tables import save_table
from harness.verdict.ledger import BASELINE, EXACT, Evidence
from harness.workflows.brief import Brief
from harness.workflows.illustrate import illustrate
from harness.workflows.judging import judge


def assess(brief: Brief, layout: Layout, folder: Path) -> Model:
    brief = replace(brief, failures=brief.failures | layout.misfits)
    if not layout.fits:
        return judge(brief)
    references, unmade = _references(brief, layout)
    sidelined = [name for name, each in brief.scope.entrants.items() if each.expect != "agree"]
    draws = measure(layout, references, sidelined, brief.scope.false_alarms)
    model = judge(brief, draws, unmade)
    for name, fit in layout.fits.items():
        write_netcdf(fit, folder / f"{file_name(name)}.nc")
        model.implementations[name] = _with_diagnostics(model, draws, name)
    agreeing = [name for name in layout.fits if model.implementations[name].verdict == "agree"]
    model.notes += mark_means(draws, agreeing)
    if brief.baseline and BASELINE in references:
        model.notes += efficiency_losses(brief.baseline, model)
    key = key_scalars(draws)
    _tabulate(brief, draws, key, folder)
    _add_declared(brief, draws, agreeing)
    illustrate(brief, draws, key, folder)
    return model


def _references(brief: Brief, layout: Layout) -> tuple[dict[str, Reference], dict[Evidence, str]]:
    """Those that are owed, and why any of them cannot be used."""
    references = {}
    problems: dict[Evidence, list[str]] = {"exact": [], "baseline": []}
    if "exact" in brief.scope.evidence and brief.spec and brief.spec.exact and brief.dataset:
        with attempt("The exact posterior was not used", problems["exact"]):
            marginals = load_function(brief.spec.exact)(
                native(brief.dataset.values, brief.dataset.lookalikes)
            )
            references[EXACT] = exact_reference(marginals, layout)
    if "baseline" in brief.scope.evidence:
        with attempt("The baseline was not used", problems["baseline"]):
            if brief.baseline is None:
                raise InputError("It does not have this model. Record a new baseline.")
            references[BASELINE] = baseline_reference(
                brief.baseline, layout, brief.model.data_hashes
            )
    return references, {kind: found[0] for kind, found in problems.items() if found}


def _with_diagnostics(model: Model, draws: Measurements, name: str) -> Implementation:
    record, fit, summary = (
        model.implementations[name],
        draws.layout.fits[name],
        draws.summaries[name],
    )
    ess = np.fmin.reduce(summary.ess_bulk)
    seconds = record.seconds.get("warmup", 0) + record.seconds.get("sample", 0)
    thin = record.settings.get("thin")
    found = {
        "draws": f"{model.folder}/{file_name(name)}.nc",
        "settings": {"chains": fit.chains, "draws": fit.length} | record.settings,
        "ess_bulk": ess,
        "ess_tail": np.fmin.reduce(summary.ess_tail),
        "r_hat": np.fmax.reduce(summary.r_hat),
        "ess_per_second": ess / seconds if seconds else None,
        "ess_per_iteration": ess / (fit.chains * fit.length * thin) if thin else None,
        "divergences": fit.divergences if record.divergences is None else record.divergences,
    }
    return Implementation(**record.model_dump() | found)


def _tabulate(brief: Brief, draws: Measurements, key: list[int], folder: Path) -> None:
    model, parameters = brief.model, parameter_table(draws)
    model.scalars = len(draws.layout.names)
    model.threshold = draws.threshold if "draws" in brief.scope.evidence else None
    model.pairs = pair_records(draws, model.ledger, key)
    for scalar in (draws.layout.names[at] for at in key):
        rows = parameters[parameters["scalar"] == scalar].set_index("implementation")
        model.parameters[scalar] = {
            str(n): Estimate.model_validate(dict(row)) for n, row in rows.iterrows()
        }
    for title, table in (
        ("parameters", parameters),
        ("pairs", pair_table(draws, brief.scope.tolerance)),
    ):
        table.insert(0, "dataset", model.dataset)
        table.insert(0, "model", brief.name)
        save_table(table, folder / f"{title}.csv")


def _add_declared(brief: Brief, draws: Measurements, agreeing: list[str]) -> None:
    """The extras that a manifest may ask for. None bears on the verdict."""
    spec, dataset, model = brief.spec, brief.dataset, brief.model
    if spec is None or dataset is None:
        return
    if spec.log_likelihood:
        with attempt("WAIC and LOO were not computed", model.notes):
            function, data = (
                load_function(spec.log_likelihood),
                native(dataset.values, dataset.lookalikes),
            )
            for name in draws.codes:
                model.implementations[name].predictive = predictive(
                    function, data, draws.layout.fits[name]
                )
    for entry in spec.published:
        if entry.dataset == dataset.name:
            with attempt("A published figure was left out", model.notes):
                model.published += reproduce(entry, draws, agreeing)
