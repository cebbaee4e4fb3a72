"""A NIMBLE model's log density, on coordinates of our making."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Array, Values
from harness.core.errors import FitError
from harness.core.source import Place, place_at, read_source
from harness.core.transforms import (
    Coordinates,
    Packing,
)
from harness.engines import rbridge
from harness.engines.bugs.nodes import node_transforms
from harness.engines.protocol import JACOBIAN, Density, Outline, Statement, jitters, new_seed

rbridge.source(Path(__file__).with_suffix(".R"))

DECLARATION = re.compile(r"(?:(\w+)\(\s*)?([A-Za-z.][\w.]*)\s*(?:\[[^~<\n;]*\])?\s*\)?\s*(~|<-)")


class NimbleDensity(Density):
    def __init__(self, file: str, bugs: str, rng: np.random.Generator) -> None:
        """`bugs` is the text that a BUGS file was translated to."""
        found = rbridge.call("describe_density", [new_seed(rng) for _ in range(2)])
        if not found["parameters"]:
            raise FitError(f"{file} has no parameter.")
        shapes = {name: tuple(map(int, shape)) for name, shape in found["shapes"].items()}
        self._shapes = shapes
        targets = zip(found["targets"], found["types"], strict=True)
        self._computed = {name for name, kind in targets if kind == "determ"}
        self._packing = Packing({name: shapes[name] for name in found["parameters"]})
        kinds = np.array(found["kinds"])
        transforms = node_transforms(found["cell_nodes"], found["nodes"], kinds, found["bounds"])
        self._coordinates = Coordinates(list(transforms), found["starts"][-1])
        cells = self._coordinates.cells
        self._nodes = found["cell_nodes"][cells]
        self._term_nodes = np.concatenate([found["term_nodes"], self._nodes])
        node_order = {node: at for at, node in enumerate(found["nodes"])}
        at = [node_order[node] for node in self._nodes]
        discrete = kinds[at] == "discrete"
        own_total = rbridge.call("evaluate_density", found["starts"][-1:]).sum()
        if not np.isclose(own_total, found["total"].item(), rtol=1e-10):
            raise FitError("Its nodes do not add up to what NIMBLE's calculate() gives.")

        places = _places(file, bugs, found)
        declarations = found["term_declarations"].astype(int) - 1
        observed = set(declarations[found["observed"] > 0])
        starts = self._coordinates.backward(found["starts"])
        self.outline = Outline(
            shapes,
            self._packing.names[cells],
            np.where(discrete, found["bounds"][:, at], np.nan),
            [Statement(place, at in observed) for at, place in enumerate(places)],
            np.concatenate([declarations, np.full(len(cells), JACOBIAN)]),
            dict(reversed(list(zip(found["targets"], places, strict=True)))),
            np.vstack([starts[:1], starts[1] + ~discrete * jitters(rng, len(cells)), starts[1:]]),
        )

    def terms(self, points: Array) -> Array:
        flat, jacobian = self._coordinates.forward(points)
        terms = rbridge.call("evaluate_density", flat)
        # NIMBLE's samplers reject a NaN, as from a negative rate, so the support ends there.
        return np.hstack([np.where(np.isnan(terms), -np.inf, terms), jacobian])

    def values(self, points: Array, names: Collection[str]) -> Values:
        flat = self._coordinates.forward(points)[0]
        values = self._packing.unpack(flat)
        computed = [name for name in names if name in self._computed]
        if computed:
            found = rbridge.call("evaluate_density", flat, computed)
            values |= Packing({name: self._shapes[name] for name in computed}).unpack(found)
        return values

    def coordinates(self, parameters: Values) -> Array:
        return self._coordinates.backward(self._packing.pack(parameters))

    def relevant(self, names: Collection[str]) -> tuple[Array, Array]:
        needed = rbridge.call("needed_nodes", np.array(list(names), str))
        return np.isin(self._nodes, needed), np.isin(self._term_nodes, needed)


def _places(file: str, bugs: str, found: dict[str, Any]) -> list[Place]:
    """Of each declaration. NIMBLE keeps their order but no lines, so find them in the text."""
    written: dict[tuple[str, str], list[Place]] = {}
    for path in rbridge.call("files_sourced") or [file]:
        text = re.sub(r"#.*", "", bugs or read_source(Path(path)))
        begins = re.search(r"nimbleCode\s*\(|\bmodel\s*\{", text)
        for match in DECLARATION.finditer(text, begins.start()) if begins else ():
            link, name, operator = match.groups()
            place = place_at(path, text.count("\n", 0, match.start(2)) + 1)
            written.setdefault((name, "stoch" if operator == "~" else "determ"), []).append(place)
            if link and operator == "~":  # NIMBLE gives the left side a node of its own
                written.setdefault((f"{link}_{name}", "stoch"), []).append(place)
    declarations = list(zip(found["targets"], found["types"], strict=True))
    places = []
    for key, order in zip(declarations, found["order"], strict=True):
        before = {
            o
            for other, o in zip(declarations, found["order"], strict=True)
            if other == key and o < order
        }
        lines = written.get(key) or [place_at(file, 1)]
        places.append(lines[min(len(before), len(lines) - 1)])
    return places
