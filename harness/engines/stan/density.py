"""A Stan program's log density, from the process that `density.cpp` runs."""

import re
from collections.abc import Collection
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Array, Values
from harness.core.errors import FitError
from harness.core.source import Place, place_at, read_source
from harness.core.transforms import Packing
from harness.engines.protocol import JACOBIAN, Density, Outline, Program, Statement, jitters
from harness.engines.server import Server
from harness.engines.stan.modernising import without_comments
from harness.engines.starts import outside_bounds

# For `transformed data`. It is the same for every fit, so that all see the same random numbers.
DATA_SEED = 1
LOCATION = re.compile(r"""^ *" \(in '(.*?)', line (\d+)""", re.MULTILINE)


class Command(IntEnum):
    COUNT, TERMS, VALUES, GENERATED, UNCONSTRAIN = range(5)


class StanServer(Server):
    def __init__(self, executable: Path, data: str, seed: int, statements: int) -> None:
        super().__init__(executable, data, seed, statements)
        self.statements = statements
        self.coordinates, self.cells = self.words(), self.words()


class StanDensity(Density):
    def __init__(
        self,
        executable: Path,
        data: str,
        program: Program,
        info: dict[str, Any],
        code: str,
        rng: np.random.Generator,
    ) -> None:
        """`info` is stanc's, and `code` its C++."""
        places = [place_at(file, int(line)) for file, line in LOCATION.findall(code)]
        files = [program.file, *info["included_files"]]
        text = without_comments("\n".join(read_source(Path(file)) for file in files))
        self._server = server = StanServer(executable, data, DATA_SEED, len(places) + 1)
        self._all = Packing(_shapes(server.cells))
        shapes = self._all.shapes
        self._free = Packing({n: s for n, s in shapes.items() if _root(n) in info["parameters"]})
        self._generated = set(info["generated quantities"])

        starts = jitters(rng, len(server.coordinates))
        self.inits = program.inits_for(self._free.shapes)  # whole, as Stan needs them
        if self.inits:
            usual = self.values(starts[:1], self._free.shapes)
            self.inits = {n: np.where(np.isnan(v), usual[n][0], v) for n, v in self.inits.items()}
            given = {name: value[None] for name, value in self.inits.items()}
            for name in given:
                if not np.isfinite(self.coordinates(usual | {name: given[name]})).all():
                    self._require_within_bounds(name, usual | given)
            starts = np.vstack([self.coordinates(usual | given), starts])
        slots = server.ask(Command.COUNT, starts, len(places) + 1)[-1].astype(int)
        self._width = slots.sum()
        lines = list(dict.fromkeys(places))
        first = self.terms(starts)
        if np.isnan(first).all():
            raise server.failure()
        random = self._random(starts[np.isfinite(first.sum(axis=1))][:8], text)
        self.outline = Outline(
            {name: shape for name, shape in shapes.items() if name not in random},
            np.array([_name(cell) for cell in server.coordinates]),
            np.full((2, len(server.coordinates)), np.nan),
            [Statement(place, _is_observed(place.text, shapes)) for place in lines],
            np.repeat([JACOBIAN, *map(lines.index, places)], slots),
            {name: place for name in shapes if (place := _definition(name, lines, info))},
            starts,
            predictions=sorted(random),
            natural="_jacobian" not in text,  # such functions add to Stan's own Jacobian
            caveat=self._caveat(
                StanServer(executable, data, DATA_SEED + 1, len(places) + 1), starts
            )
            if "_rng" in text
            else "",
        )

    def terms(self, points: Array) -> Array:
        return self._server.ask(Command.TERMS, points, self._width)

    def values(self, points: Array, names: Collection[str]) -> Values:
        command = Command.GENERATED if self._generated & set(map(_root, names)) else Command.VALUES
        return self._all.unpack(self._server.ask(command, points, len(self._server.cells)))

    def coordinates(self, parameters: Values) -> Array:
        size = len(self._server.coordinates)
        return self._server.ask(Command.UNCONSTRAIN, self._free.pack(parameters), size)

    def _require_within_bounds(self, suspect: str, start: Values) -> None:
        """A bound may depend on another parameter, so only the whole start can tell."""
        if not np.isfinite(self.coordinates(start)).all():
            raise FitError(outside_bounds(suspect))

    def _random(self, points: Array, text: str) -> set[str]:
        """The generated quantities that a point does not determine."""
        if not (self._generated and "_rng" in text):
            return set()
        drawn = set(re.findall(r"(\w+)\s*(?:\[[^=;]*\])?\s*=[^;{]*_rng", text)) & self._generated
        tries = [self.values(points, self._generated) for _ in range(20)]
        return drawn | {
            name
            for name, first in tries[0].items()
            if any(not np.array_equal(first, again[name], equal_nan=True) for again in tries)
        }

    def _caveat(self, reseeded: StanServer, points: Array) -> str:
        totals = reseeded.ask(Command.TERMS, points, reseeded.statements).sum(axis=1)
        gaps = totals - self.terms(points).sum(axis=1)
        gaps = gaps[np.isfinite(gaps)]
        same = np.allclose(gaps, gaps[:1], rtol=0, atol=1e-8)
        return "" if same else "it depends on random numbers drawn in transformed data"


def _root(name: str) -> str:
    """A tuple's name, for its parts."""
    return name.partition(":")[0]


def _name(cell: str) -> str:
    return re.sub(r"(\.\d+)+$", "", cell)


def _shapes(cells: list[str]) -> dict[str, tuple[int, ...]]:
    """From names such as `x.2.3`, of which each variable's last is its shape."""
    return {_name(c): tuple(map(int, c[len(_name(c)) :].split(".")[1:])) for c in cells}


def _is_observed(statement: str, variables: Collection[str]) -> bool | None:
    """Whether the left of `~` or of `|` is data."""
    left = re.search(r"([^;{]*?)~|_l(?:u?p[dm]f|c?cdf)\(([^|]*)\|", statement)
    return (
        None
        if not left
        else set(re.findall(r"\w+", left[1] or left[2] or "")).isdisjoint(variables)
    )


def _definition(name: str, places: list[Place], info: dict[str, Any]) -> Place | None:
    """A parameter's declaration, or another variable's assignment."""
    end = r"\s*[,;]" if _root(name) in info["parameters"] else r"\s*(\[[^=]*\])?\s*[-+*/]?=(?!=)"
    found = [place for place in places if re.search(rf"\b{re.escape(name)}{end}", place.text)]
    return found[0] if found else None
