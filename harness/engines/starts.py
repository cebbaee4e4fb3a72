"""Say where a model fails at its starting values. Engines seldom name the variable."""

import numpy as np

from harness.core.errors import joined
from harness.engines.protocol import JACOBIAN, Density


def outside_bounds(name: str) -> str:
    return f"The starting value of {name} is outside its bounds. Check inits."


def fault_at_start(density: Density) -> str:
    """Empty if none is seen."""
    outline = density.outline
    start = outline.starts[0]
    if outside := dict.fromkeys(outline.owners[~np.isfinite(start)].tolist()):
        return outside_bounds(joined(outside))
    with np.errstate(all="ignore"):
        bad = ~np.isfinite(density.terms(start[None])[0])
    at_fault = np.unique(outline.term_statements[bad & (outline.term_statements != JACOBIAN)])
    if not len(at_fault) or (bad.all() and len(outline.statements) > 1):
        return ""
    place = outline.statements[at_fault[0]].place
    return (
        f"{place.file}, line {place.line}: `{place.text}` has no finite log density at the "
        "starting values. Check the data, or give inits."
    )
