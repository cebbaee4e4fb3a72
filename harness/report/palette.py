"""One colour and one shape for each implementation, the same in figures and in pages."""

from dataclasses import dataclass
from itertools import count
from math import cos, pi, sin

from harness.runs.records import Model
from harness.verdict.ledger import BASELINE, EXACT

Outline = list[tuple[float, float]]

# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers, without the palest.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#882255"]
COLOURS += ["#56b4e9", "#d55e00", "#332288", "#999933", "#777777"]
ENGINES = ("python", "pymc", "stan", "nimble", "r")


@dataclass(frozen=True)
class Mark:
    colour: str
    outline: Outline  # within the unit circle
    fill: str


def _star(points: int, turn: float = 0, waist: float = 1) -> Outline:
    """A regular polygon, with the middle of each side pulled in to `waist`."""
    radii = (1, waist * cos(pi / points)) * points
    angles = (pi * (corner / points + turn) for corner in range(2 * points + 1))
    return [(r * sin(a), r * cos(a)) for r, a in zip((*radii, 1), angles, strict=True)]


SHAPES = [_star(10), _star(4, 1 / 4), _star(3), _star(4), _star(3, 1)]
SHAPES += [_star(3, 1 / 2), _star(4, 1 / 4, 0.5), _star(3, -1 / 2), _star(4, 0, 0.5), _star(5)]
REFERENCES = {
    EXACT: Mark("#000000", _star(5, 0, 0.5), "#000000"),
    BASELINE: Mark("#000000", _star(5, 0, 0.5), "#ffffff"),
}


def marks_of(model: Model) -> dict[str, Mark]:
    """An engine's first implementation has that engine's mark, so that it holds across models."""
    places: dict[str, int] = {}
    sampled = any(each.engine in ENGINES for each in model.implementations.values())
    spare = count(len(ENGINES) if sampled else 0)
    for name, each in model.implementations.items():
        own = ENGINES.index(each.engine) if each.engine in ENGINES else None
        places[name] = next(spare) if own is None or own in places.values() else own
    return {name: _mark(place) for name, place in places.items()} | REFERENCES


def _mark(place: int) -> Mark:
    lap, at = divmod(place, len(COLOURS))
    return Mark(COLOURS[at], SHAPES[at], "#ffffff" if lap % 2 else COLOURS[at])
