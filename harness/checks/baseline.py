"""Each fit against a recorded baseline: its marginals, and the dependence among its scalars."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from harness.checks.battery import needless
from harness.checks.marginals import compared
from harness.checks.measurements import SHARES, Reference, coded_on
from harness.checks.protocol import Check, Material, against
from harness.core.contrast import contrast, threshold
from harness.core.draws import Array
from harness.core.errors import InputError, listing
from harness.core.features import KNOT_SHARES, SCORES, Moments, codes_of, edges_of, moments_of
from harness.core.layout import Layout
from harness.core.rounding import Rounding, denoised, rounding_of
from harness.core.summary import QUANTILES, Estimates, summarise
from harness.runs.baseline import PRODUCT_STEP, Dependence, ModelBaseline, Scalar
from harness.runs.records import Model
from harness.verdict.ledger import BASELINE, Finding, Owed

MAX_LINKED = 1000  # scalars whose dependence is recorded
CANDIDATES = 10  # pairs of them that look furthest from the record, and are tested
LARGE_LOSS = 4  # times fewer effective draws per iteration
PRINTED = Rounding(digits=6)  # of the constants of a baseline that does not say


def record_posterior(layout: Layout, model: Model) -> ModelBaseline:
    """Pool the fits, each weighted by its effective draws."""
    roundings = {name: rounding_of(fit) for name, fit in layout.fits.items()}
    layout = replace(
        layout, fits={n: denoised(fit, roundings[n]) for n, fit in layout.fits.items()}
    )
    knots = _rounded(np.nanmedian([summarise(layout, name).knots for name in layout.fits], axis=0))
    found = [coded_on(layout, name, edges_of(knots)) for name in layout.fits]
    ess = np.array([np.where(np.isnan(each.mean), 0, each.ess) for each in found])
    mean, variance = (
        np.average(
            np.nan_to_num([getattr(each, key) for each in found]), axis=0, weights=ess
        ).round(4)
        for key in ("mean", "variance")
    )
    rows = zip(
        layout.names, knots, mean, variance, np.ceil(ess.sum(axis=0)).astype(int), strict=True
    )
    scalars = {
        name: Scalar(
            **{key: each.tolist() for key, each in zip(Scalar.model_fields, row, strict=True)}
        )
        for name, *row in rows
    }
    linked = layout.in_turn(
        (ess[:, :, 0] > 0).all(axis=0) & (np.ptp(knots, axis=1) > 0), MAX_LINKED
    )
    weights = [each[linked, :2].min(initial=1e9) for each in ess]
    products = np.average(
        [_products(each.codes[linked]) for each in found], axis=0, weights=weights
    )
    rates = {name: model.implementations[name].ess_per_iteration for name in layout.fits}
    return ModelBaseline(
        dataset=model.dataset,
        data_hashes=model.data_hashes,
        ess_per_iteration={name: float(f"{rate:.2g}") for name, rate in rates.items() if rate},
        digits=min(7 if each.single else each.digits for each in roundings.values()),
        scalars=scalars,
        dependence=Dependence.of([layout.names[at] for at in linked], products, int(sum(weights))),
    )


def efficiency_losses(baseline: ModelBaseline, model: Model) -> list[str]:
    """These are told, and fail nothing."""
    return [
        f"{name} has lost efficiency: {now:.2g} effective draws per iteration, "
        f"against {was:.2g} in the baseline."
        for name, each in model.implementations.items()
        if (now := each.ess_per_iteration) and (was := baseline.ess_per_iteration.get(name))
        if was > LARGE_LOSS * now
    ]


def baseline_reference(
    baseline: ModelBaseline, layout: Layout, data_hashes: Mapping[str, str]
) -> Reference:
    """Raises `InputError` if the baseline is of other data."""
    by_case = {(name.casefold(), digest) for name, digest in data_hashes.items()}
    if changed := [
        n for n, was in baseline.data_hashes.items() if (n.casefold(), was) not in by_case
    ]:
        raise InputError(
            f"The data has changed ({listing(changed)}) since it was recorded on "
            f"{baseline.dataset}. Restore the data, or record a new baseline."
        )

    def column(key: str, length: int) -> Array:
        rows = (baseline.scalars.get(name) for name in layout.names)
        return np.array([getattr(row, key, [np.nan] * length) for row in rows], dtype=float)

    knots, blank = column("knots", len(KNOT_SHARES)), np.full(len(layout.names), np.nan)
    quantiles = {key: knots[:, np.abs(KNOT_SHARES - p).argmin()] for key, p in QUANTILES.items()}
    unmatched = listing(sorted({*layout.names} ^ {*baseline.scalars}), 6)
    return Reference(
        Estimates(blank, blank, blank, knots=knots, **quantiles),
        edges_of(knots),
        Moments(*(column(key, 4) for key in ("mean", "variance", "ess"))),
        Rounding(baseline.digits) if baseline.digits else PRINTED,
        baseline.dependence,
        unmatched
        and f"Only one of this run and the baseline has {unmatched}. Record a new baseline.",
    )


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    shortcoming = material.draws.references[BASELINE].shortcoming
    for finding in (each for one in owed for each in compared(one, material)):
        incomplete = shortcoming and finding.outcome == "passed"
        update = {"outcome": "undecided", "detail": shortcoming, "resolution": None}
        yield finding.model_copy(update=update) if incomplete else finding


def _make_dependence(owed: list[Owed], material: Material) -> Iterator[Finding]:
    draws = material.draws
    reference, layout = draws.references[BASELINE], draws.layout
    recorded, place = reference.dependence, {name: at for at, name in enumerate(layout.names)}
    for one in owed:
        if recorded is None:
            yield one.found(
                "not applicable", "The baseline holds no dependence. Record it again to add that."
            )
        elif finding := needless(one, draws):
            yield finding
        elif len(kept := [at for at, name in enumerate(recorded.scalars) if name in place]) < 2:
            yield one.found("not applicable")
        else:
            scalars = np.array([place[recorded.scalars[at]] for at in kept])
            tests = len(owed) * len(kept) * (len(kept) - 1) // 2
            limit = threshold(tests, SHARES["recorded dependence"] * material.scope.false_alarms)
            codes = codes_of(layout.take(one.subjects[0], scalars), reference.edges[scalars])
            was = recorded.matrix()[np.ix_(kept, kept)]
            (first, second), now, z = _furthest(codes, was, recorded.ess)
            if abs(z) <= limit:
                yield one.found("passed")
                continue
            names = " and ".join(layout.title(scalars[at]) for at in (first, second))
            detail = (
                f"the rank correlation of {names} is {now:.2f} against {was[first, second]:.2f}."
            )
            at_fault = list(dict.fromkeys(layout.variables[scalars[at]] for at in (first, second)))
            yield one.found("differs", detail, at_fault=at_fault)


def _furthest(codes: Array, was: Array, recorded_ess: int) -> tuple[tuple[int, int], float, float]:
    """The pair whose mean product has moved most clearly, that product, and the z of its move."""
    rows, columns = np.tril_indices(len(was), -1)
    top = np.argsort(-np.abs(_products(codes) - was)[rows, columns])[:CANDIDATES]
    rows, columns = rows[top], columns[top]
    now = moments_of(SCORES[codes[rows]] * SCORES[codes[columns]])
    then = was[rows, columns]
    nearest = np.clip(now.mean, then - PRODUCT_STEP / 2, then + PRODUCT_STEP / 2)
    found = contrast(now, Moments(nearest, now.variance, np.full(len(top), recorded_ess)))
    return (rows[found.worst], columns[found.worst]), now.mean[found.worst], found.z[found.worst]


def _products(codes: Array) -> Array:
    scores = SCORES[codes].reshape(len(codes), np.prod(codes.shape[1:]))
    return np.asarray(scores @ scores.T / scores.shape[1])


def _rounded(knots: Array) -> Array:
    """To six digits, or more for a scalar that is large beside its spread."""
    with np.errstate(all="ignore"):
        ratio = np.nan_to_num(np.abs(knots).max(axis=1) / np.ptp(knots, axis=1), posinf=1e17)
    digits = np.clip(np.log10(ratio + 1) + 5, 6, 17).astype(int)
    return np.array(
        [[float(f"{x:.{n}g}") for x in row] for row, n in zip(knots, digits, strict=True)]
    )


CHECK = Check("baseline", "baseline", against(BASELINE), _make, by_variable=True)
DEPENDENCE = Check("recorded dependence", "baseline", against(BASELINE), _make_dependence)
