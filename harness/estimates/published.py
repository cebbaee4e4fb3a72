"""Published figures against what this run reproduces."""

from decimal import Decimal, InvalidOperation

import numpy as np

from harness.checks.measurements import Measurements
from harness.core.errors import InputError, suggest
from harness.project.schema import PublishedValue
from harness.runs.records import Published
from harness.verdict.ledger import EXACT

# Each statistic's Monte Carlo error relative to the mean's, for a roughly normal posterior.
ERROR_RATIOS = {"mean": 1, "sd": 1, "median": 1.25, "lower": 2.67, "upper": 2.67}
ERRORS_ALLOWED = 3


def reproduce(entry: PublishedValue, draws: Measurements, agreeing: list[str]) -> list[Published]:
    """Use the exact posterior if it has the scalar, and else the most precise agreeing fit."""
    if entry.scalar not in draws.layout.names:
        raise InputError(
            f"No scalar is '{entry.scalar}'. {suggest(entry.scalar, draws.layout.names)}"
        )
    at = draws.layout.names.index(entry.scalar)
    exact = EXACT in draws.references and draws.references[EXACT].covers[at]
    if not (exact or agreeing):
        return []
    source = EXACT if exact else min(agreeing, key=lambda n: draws.summaries[n].mcse[at])
    summary = draws.estimates[source]
    rows = []
    for statistic, text in entry.values.items():
        try:
            rounding = 10.0 ** int(Decimal(text).as_tuple().exponent) / 2
        except (InvalidOperation, ValueError):
            raise InputError(f"'{text}' is not a number.") from None
        error = ERROR_RATIOS[statistic] * np.hypot(entry.mcse, summary.mcse[at])
        value, allowed = getattr(summary, statistic)[at], ERRORS_ALLOWED * error + rounding
        rows.append(
            Published(
                source=entry.source,
                scalar=entry.scalar,
                statistic=statistic,
                published=text,
                reproduced=value,
                reproduced_by=source,
                allowed=allowed,
                consistent=bool(abs(value - float(text)) <= allowed)
                if np.isfinite(value)
                else None,
                note=entry.note,
            )
        )
    return rows
