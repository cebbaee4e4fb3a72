"""Each fit against the exact posterior, for the variables that have one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from harness.checks.marginals import compared
from harness.checks.measurements import Reference
from harness.checks.protocol import Check, Material, against
from harness.core.draws import Array
from harness.core.errors import InputError, listing, suggest
from harness.core.features import KNOT_SHARES, edges_of, exact_marginal
from harness.core.layout import Layout
from harness.core.rounding import Rounding, rounding_of
from harness.core.summary import QUANTILES, Estimates
from harness.verdict.ledger import EXACT, Finding, Owed


def exact_reference(marginals: Mapping[str, Any], layout: Layout) -> Reference:
    """From distributions by variable, with SciPy's `cdf`, `ppf`, `mean` and `std`."""
    shapes = max(layout.fits.values(), key=lambda fit: fit.size).shapes
    if not marginals:
        raise InputError("It gives no distribution.")
    for name in marginals:
        if name not in shapes:
            raise InputError(f"'{name}' is not a variable. {suggest(name, shapes)}")
    roundings = [rounding_of(fit) for fit in layout.fits.values()]
    parts = [
        _tabulate(n, marginals.get(n), shapes.get(n, (len(at),)), roundings)
        for n, at in layout.members.items()
    ]
    estimates, edges, below = zip(*parts, strict=True)
    columns = ([getattr(each, field.name) for each in estimates] for field in fields(Estimates))
    return Reference(
        Estimates(*map(np.concatenate, columns)), np.vstack(edges), exact_marginal(np.vstack(below))
    )


def _tabulate(
    name: str, marginal: Any, shape: tuple[int, ...], roundings: Iterable[Rounding]
) -> tuple[Estimates, Array, Array]:
    """With the edges, and the probability of falling below each."""
    size = int(np.prod(shape))

    def ask(method: str, *arguments: Any) -> Array:
        if marginal is None:
            return np.full(size, np.nan)
        answer = np.asarray(getattr(marginal, method)(*arguments), dtype=float)
        if answer.shape != shape and not answer.size == size == 1:
            raise InputError(f"'{name}' has shape {answer.shape} there, but {shape} in the fits.")
        if method in ("ppf", "cdf") and not np.isfinite(answer).all():
            raise InputError(f"The {method} of '{name}' is not finite.")
        return answer.ravel()

    knots = np.stack([ask("ppf", share) for share in KNOT_SHARES], axis=1)
    edges = edges_of(knots, roundings)
    quantiles = {key: ask("ppf", share) for key, share in QUANTILES.items()}
    estimates = Estimates(ask("mean"), np.zeros(size), ask("std"), knots=knots, **quantiles)
    return estimates, edges, np.stack([ask("cdf", edge.reshape(shape)) for edge in edges.T], axis=1)


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    covers, members = material.draws.references[EXACT].covers, material.draws.layout.members
    for one in owed:
        known = tuple(name for name in one.variables if covers[members[name]].all())
        if others := [name for name in one.variables if name not in known]:
            yield one.found(
                "not applicable",
                f"There is no exact posterior of {listing(others)}.",
                variables=others,
            )
        yield from compared(replace(one, variables=known), material)


CHECK = Check("exact", "exact", against(EXACT), _make, by_variable=True)
