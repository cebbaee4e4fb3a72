"""The non-centred form of a centred effect, to pair with a side that reports only that form."""

import numpy as np

from harness.checks.density.side import Side
from harness.checks.density.sparsity import pattern_of
from harness.checks.density.survey import centres
from harness.core.draws import Array


def standardised(side: Side, parameter: str) -> str | None:
    """Add a variable for its distance from its prior mean, in prior sds, and give its name."""
    name = f"standardised {parameter}"
    if name in side.added:
        return name
    columns = np.flatnonzero(side.outline.owners == parameter)
    if len(columns) != side.width(parameter) or (side.stretched | side.discrete)[columns].any():
        return None
    numbered = centres(side)[:1].copy()
    numbered[:, columns] = columns
    by_cell = side.values(numbered, [parameter])[0]
    if not np.array_equal(np.sort(by_cell), columns):
        return None
    columns = by_cell.astype(int)
    if (prior := _prior_terms(side, columns)) is None:
        return None

    def distance(points: Array) -> Array:
        """A normal's log density is a parabola, so three points give its mean and sd."""
        steps = np.zeros_like(points)
        steps[:, columns] = 1 + np.abs(points[:, columns])
        below, here, above = (side.terms(points + n * steps)[:, prior] for n in (-1, 0, 1))
        return np.asarray((below - above) / 2 / np.sqrt(2 * here - below - above))

    side.add_variable(name, parameter, distance)
    return name


def _prior_terms(side: Side, columns: Array) -> Array | None:
    """Those of the first prior statement that has a term for each coordinate, and for it alone."""
    base = side.outline.starts[-1]
    pattern = pattern_of(side.terms, base, side.nudged(base[None], 0.1), columns).tocsr()
    for at, statement in enumerate(side.outline.statements):
        terms = np.flatnonzero(side.outline.term_statements == at)
        block = pattern[terms].tocsc()
        one_each = all((block.sum(axis=axis) == 1).all() for axis in (0, 1))
        if one_each and not statement.observed:
            return np.asarray(terms[block.indices])
    return None
