"""An implementation's density under the model's names, kept alive to answer the density check."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.draws import Array, Values
from harness.core.errors import FitError, describe
from harness.core.naming import Naming
from harness.core.source import Place, Rewrite, assignments_behind
from harness.engines.port import Port
from harness.engines.protocol import Density, Outline
from harness.engines.starts import fault_at_start
from harness.tasks.task import Workspace

STARTS = 3
BATCH_VALUES = 2**20


def serve(port: Port, workspace: Workspace) -> "Served":
    loaded = port.load(workspace)
    with np.errstate(all="ignore"):
        density = loaded.density(np.random.default_rng(0))
    workspace.progress("evaluating")
    return Served(density, port.naming, loaded.rewrites)


class Served:
    """Variables are flattened, in row-major order. A point at which the model raises gives NaN."""

    def __init__(self, density: Density | None, naming: Naming, rewrites: list[Rewrite]) -> None:
        self._rewrites = rewrites
        self._naming = naming
        self._available = density
        self._error = ""

    @property
    def _density(self) -> Density:
        assert self._available
        return self._available

    def outline(self) -> Outline | None:
        if self._available is None:
            return None
        own, naming = self._density.outline, self._naming
        self._own_names = {self._public(name): name for name in own.shapes}
        known = [name for name in naming.variables if set(naming.needs(name)) <= own.shapes.keys()]
        starts = own.starts
        if own.knows_support:
            starts = starts[np.isfinite(self.terms(starts).sum(axis=1))][:STARTS]
        if not len(starts):
            fault = self._error or fault_at_start(self._density)
            raise FitError(fault or "It is not finite at any starting point. Give inits.")
        first = self._density.values(starts, own.shapes)
        shapes = {name: own.shapes[own_name] for name, own_name in self._own_names.items()}
        shapes |= {name: naming.value(name, first, 1).shape[1:] for name in known}
        others = [name for name in naming.variables if name not in known and own.reported]
        return replace(
            own,
            shapes=shapes,
            owners=np.array([self._public(name) for name in own.owners]),
            definitions={
                name: own.definitions[needed]
                for name in shapes
                if (needed := self._needs([name])[0]) in own.definitions
            },
            starts=starts,
            reported={n: _flat(naming.value(n, first | own.reported, 1)) for n in others},
        )

    def rewrites(self) -> list[Rewrite]:
        return self._rewrites

    def last_error(self) -> str:
        return self._error

    def terms(self, points: Array) -> Array:
        return self._in_batches(
            self._density.terms, points, len(self._density.outline.term_statements)
        )

    def sums(self, points: Array, terms: Array) -> Array:
        """Of the terms in this mask."""

        def add_up(batch: Array) -> Array:
            return np.asarray(self._density.terms(batch)[:, terms].sum(axis=1, keepdims=True))

        return self._in_batches(add_up, points, 1)[:, 0]

    def values(self, points: Array, names: list[str], width: int) -> Array:
        def side_by_side(batch: Array) -> Array:
            own = self._density.values(batch, needs)
            found = (
                self._naming.value(name, own, 1)
                if name in self._naming.derive
                else own[self._own_names[name]]
                for name in names
            )
            return np.hstack([_flat(each) for each in found])

        needs = self._needs(names)
        return self._in_batches(side_by_side, points, width)

    def moved(self, points: Array, parameters: Values) -> Array:
        """These points, with some parameters set to these flat values."""
        shapes = self._density.outline.shapes
        own = {self._own_names[name]: rows for name, rows in parameters.items()}
        return self.located(points, {n: rows.reshape(-1, *shapes[n]) for n, rows in own.items()})

    def located(self, points: Array, draws: Values) -> Array:
        """The same for draws, which have the implementation's own names and shapes."""
        outline = self._density.outline
        names = list(dict.fromkeys(outline.owners.tolist()))

        def locate(rows: Array) -> Array:
            given = {n: draws[n][rows].reshape(-1, *outline.shapes[n]) for n in names if n in draws}
            others = [name for name in names if name not in given]
            rest = self._density.values(points[rows], others) if others else {}
            found = self._density.coordinates({name: (rest | given)[name] for name in names})
            return np.where(np.isin(outline.owners, others), points[rows], found)

        return self._in_batches(locate, np.arange(len(points)), points.shape[1])

    def relevant(self, names: list[str]) -> tuple[Array, Array]:
        return self._density.relevant(self._needs(names))

    def assignments_behind(self, place: Place, skipped: Collection[Place]) -> list[Place]:
        """Only this process is sure to have the files."""
        return assignments_behind(place, skipped)

    def _public(self, own_name: str) -> str:
        naming = self._naming
        name = next((name for name, own in naming.rename.items() if own == own_name), own_name)
        taken = name in naming.derive or naming.own(name) != own_name
        return f"its own {own_name}" if taken else name

    def _needs(self, names: Collection[str]) -> list[str]:
        derived = self._naming.derive
        needs = (self._naming.needs(n) if n in derived else [self._own_names[n]] for n in names)
        return list(dict.fromkeys(own for each in needs for own in each))

    def _in_batches(self, work: Callable[[Array], Array], points: Array, width: int) -> Array:
        outline = self._density.outline
        step = max(1, BATCH_VALUES // (len(outline.owners) + len(outline.term_statements) + width))
        found = np.full((len(points), width), np.nan)
        waiting = [slice(at, min(at + step, len(points))) for at in range(0, len(points), step)]
        while waiting:
            rows = waiting.pop()
            try:
                with np.errstate(all="ignore"):
                    found[rows] = work(points[rows])
            except Exception as error:
                self._error = describe(error, Path.cwd())
                if rows.stop - rows.start > 1:
                    waiting += [slice(at, at + 1) for at in range(rows.start, rows.stop)]
        return found


def _flat(rows: Array) -> Array:
    return np.asarray(rows, float).reshape(len(rows), -1)
