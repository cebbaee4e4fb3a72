"""Draw a model's figures while its draws are in memory. No failure here can lose a verdict."""

from math import ceil
from pathlib import Path

import numpy as np

from harness.checks.measurements import Measurements
from harness.core.draws import Array, Draws
from harness.core.usercode import attempt, load_function
from harness.estimates.curves import curves_of
from harness.report.declared import FigureContext, store_declared
from harness.report.figures import draw_standard
from harness.runs.curves import CURVES
from harness.workflows.brief import Brief

POOLED_DRAWS = 8000


def illustrate(brief: Brief, measured: Measurements, key: list[int], folder: Path) -> None:
    model, fits = brief.model, measured.layout.fits
    agreeing = [name for name in fits if model.implementations[name].verdict == "agree"]
    with attempt("The standard figures were not drawn", model.notes):
        curves = curves_of(measured, key, agreeing)
        (folder / CURVES).write_text(curves.model_dump_json(), encoding="utf-8")
        draw_standard(model, folder)
    if brief.spec and brief.spec.figures and brief.dataset:
        with attempt("Some of the model's own figures were not drawn", model.notes):
            usable = [name for name in fits if measured.summaries[name].finite.all()]
            undecided = [n for n in usable if model.implementations[n].verdict == "inconclusive"]
            pooled = agreeing or undecided or usable or list(fits)
            draws = _pool([fits[name] for name in pooled])
            context = FigureContext(brief.dataset, draws, np.random.default_rng(0))
            store_declared(load_function(brief.spec.figures)(context), pooled, folder)


def _pool(fits: list[Draws]) -> dict[str, Array]:
    step = ceil(sum(each.chains * each.length for each in fits) / POOLED_DRAWS)
    return {
        name: np.concatenate([chain[::step] for each in fits for chain in each.values[name]])
        for name in fits[0].values
    }
