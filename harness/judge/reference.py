"""A posterior to judge fits against: an exact one, or a recorded baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.draws import Array, Draws
from harness.errors import InputError, suggest
from harness.judge.features import KNOT_SHARES, edges_of, exact_marginal
from harness.judge.summary import QUANTILES, Summary


@dataclass(frozen=True)
class Reference:
    """Each array has a row for each of the fits' scalars, NaN where the reference has none."""

    knots: Array
    moments: dict[str, Array]  # as from `features.marginal`
    summary: Summary

    @property
    def covers(self) -> Array:
        return np.asarray(~np.isnan(self.knots[:, 0]))


def exact_reference(marginals: Mapping[str, Any], like: Draws) -> Reference:
    """From distributions by variable, with SciPy's `cdf`, `ppf`, `mean` and `std`."""
    for name in marginals:
        if name not in like.values:
            raise InputError(f"'{name}' is not a variable. {suggest(name, like.values)}")
    parts = [_tabulate(name, marginals.get(name), shape) for name, shape in like.shapes.items()]
    table = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return Reference(table.pop("knots"), exact_marginal(table.pop("below_edges")), table)


def _tabulate(name: str, marginal: Any, shape: tuple[int, ...]) -> dict[str, Array]:
    size = int(np.prod(shape))

    def ask(method: str, *arguments: Any) -> Array:
        if marginal is None:
            return np.full(size, np.nan)
        answer = np.asarray(getattr(marginal, method)(*arguments), dtype=float)
        if answer.shape != shape:
            raise InputError(f"'{name}' has shape {answer.shape} there, but {shape} in the fits.")
        if method in ("ppf", "cdf") and not np.isfinite(answer).all():
            raise InputError(f"The {method} of '{name}' is not finite.")
        return answer.ravel()

    knots = np.stack([ask("ppf", share) for share in KNOT_SHARES], axis=1)
    below = [ask("cdf", edge.reshape(shape)) for edge in edges_of(knots).T]
    return {
        "knots": knots,
        "below_edges": np.stack(below, axis=1),
        "mean": ask("mean"),
        "mcse": np.zeros(size),
        "sd": ask("std"),
        **{key: ask("ppf", share) for key, share in QUANTILES.items()},
    }
