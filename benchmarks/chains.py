"""Simulated chains with known posteriors."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import signal, special

from harness.checks.exact import exact_reference
from harness.checks.measurements import Measurements, measure
from harness.checks.protocol import Scope
from harness.core.contrast import FALSE_ALARMS
from harness.core.draws import Array, Draws
from harness.core.layout import align
from harness.engines.lengthening import ESS, TOLERANCE, lengthen, shortfall
from harness.engines.protocol import Lengths
from harness.runs.records import Implementation, Model
from harness.verdict.ledger import EXACT, Entrant, Evidence
from harness.workflows.brief import Brief
from harness.workflows.judging import judge

# Each turns a standard normal into another distribution.
SHAPES: dict[str, Callable[[Array], Array]] = {
    "normal": lambda z: z,
    "skewed": np.exp,
    "Student-t(2)": lambda z: (lambda p: (2 * p - 1) / np.sqrt(2 * p * (1 - p)))(special.ndtr(z)),
    "Cauchy": lambda z: np.tan(np.pi * (special.ndtr(z) - 0.5)),
    "bimodal": lambda z: z + 6 * (z > 0),
    "counts": lambda z: np.floor(np.exp(z / 2 + 1)),
    "rare event": lambda z: (z > 2.05).astype(float),
    "some constant": lambda z: np.where(np.arange(z.shape[-1]) % 2, 0.1, z),
}


@dataclass(frozen=True)
class Family:
    shape: str = "normal"
    autocorrelation: float = 0
    scalars: int = 20
    correlation: float = 0  # between every two scalars
    sticky: float = 0  # the chance of staying put, as after a rejected proposal

    def draw(
        self, rng: np.random.Generator, chains: int = 4, draws: int = 1000, thin: int = 1
    ) -> Draws:
        """Stationary AR(1) chains. Thinning one gives another, so no draw is wasted."""
        memory = self.autocorrelation**thin
        own = rng.standard_normal((chains, draws, self.scalars))
        shared = rng.standard_normal((chains, draws, 1))
        noise = np.sqrt(1 - self.correlation) * own + np.sqrt(self.correlation) * shared
        noise[:, 1:] *= np.sqrt(1 - memory**2)
        path = np.asarray(signal.lfilter([1], [1, -memory], noise, axis=1))
        if self.sticky:
            moves = rng.random((chains, draws, 1)) >= self.sticky**thin
            path = np.take_along_axis(path, np.maximum(moves.cumsum(axis=1) - 1, 0), axis=1)
        return Draws({"x": SHAPES[self.shape](path)})

    def to_precision(self, rng: np.random.Generator, chains: int = 4, draws: int = 1000) -> Draws:
        """Lengthened by the rule that real fits follow."""
        lengths: Lengths | None = Lengths(chains, 0, draws, 1)
        while lengths:
            fit = self.draw(rng, lengths.chains, lengths.draws, lengths.thin)
            short = shortfall(fit, ESS)
            lengths = lengthen(lengths, short, ESS, self.scalars, np.inf) if short > 1 else None
        return fit


def spoil(fit: Draws, how: str) -> Draws:
    """Damage the first scalar, or the whole fit, in a way that must never agree."""
    x = fit.values["x"].copy()
    match how:
        case "a frozen chain":
            x[0, :, 0] = x[0, 0, 0]
        case "chains in different modes":
            x[:2, :, 0] += 8
        case "one NaN draw":
            x[1, 7, 0] = np.nan
        case "one infinite draw":
            x[1, 7, 0] = np.inf
        case "burn-in left in one chain":
            x[0, :25, 0] += np.linspace(30, 5, 25)
        case "100 draws a chain":
            x = x[:, :100]
        case _:
            raise ValueError(how)
    return Draws({"x": x})


DAMAGE = (
    "a frozen chain",
    "chains in different modes",
    "one NaN draw",
    "one infinite draw",
    "burn-in left in one chain",
    "100 draws a chain",
)


def judged(
    fits: Mapping[str, Draws],
    exact: Mapping[str, Any] | None = None,
    expected: Collection[str] = (),
    tolerance: float = TOLERANCE,
) -> tuple[Model, Measurements]:
    """What `compare` concludes, without its files."""
    layout = align(fits)
    entrants = {name: Entrant(name, "differ" if name in expected else "agree") for name in fits}
    evidence: tuple[Evidence, ...] = ("exact", "draws") if exact else ("draws",)
    scope = Scope(entrants, tuple(layout.members), tolerance, evidence, FALSE_ALARMS)
    records = {
        n: Implementation(engine="draws", verdict="failed", expect=e.expect)
        for n, e in entrants.items()
    }
    draws = measure(layout, {EXACT: exact_reference(exact, layout)} if exact else {}, expected)
    return judge(Brief("m", scope, Model(dataset="", implementations=records)), draws), draws
