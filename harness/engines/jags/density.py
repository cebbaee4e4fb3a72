"""A JAGS model's log density, node by node, and its starting values."""

from collections.abc import Collection

import numpy as np

from harness.core.draws import Array, Values
from harness.core.errors import FitError
from harness.core.source import place_at
from harness.core.transforms import Coordinates, Packing, Transform
from harness.engines.bugs import syntax
from harness.engines.bugs.nodes import node_transforms
from harness.engines.bugs.translation import Translated
from harness.engines.bugs.unrolling import Unrolled
from harness.engines.jags.dialect import FLAT
from harness.engines.jags.graph import Command, Graph
from harness.engines.protocol import JACOBIAN, Density, Outline, Program, Statement, jitters

KINDS = {"ddirch": "simplex", "dwish": "covariance", "dscaled.wishart": "covariance"}
EXACT = ("dsum", "dround", "sum")  # observed, these leave a density only on a surface


class JagsDensity(Density):
    def __init__(
        self, graph: Graph, bugs: Translated, program: Program, rng: np.random.Generator
    ) -> None:
        self._graph, self._file = graph, program.file
        self.shapes = _shapes(graph, bugs.program)
        self._owners = np.repeat(graph.free, graph.lengths[graph.free])  # of a point's cells
        self._relations = _relations(graph, bugs, program.file)
        self._cells = self._declared_cells()
        self.parameters = list(dict.fromkeys(graph.names[self._cells].tolist()))

        inits = program.inits_for({name: self.shapes[name] for name in self.parameters})
        given, censored = (
            self._flat({n: v[None] for n, v in each.items()}) for each in (inits, bugs.starts)
        )
        self._given = ~np.isnan(given[0])
        found = graph.ask(Command.START, np.where(self._given, given, censored), 3 * given.size)
        self._start, *bounds = found.reshape(3, -1)
        self._require_finite(self._start)
        ends = np.where(np.abs(bounds) < 1e300, bounds, [[-np.inf], [np.inf]])
        self._coordinates = Coordinates(self._transforms(ends), self._start)
        self._nodes = self._owners[self._coordinates.cells]
        self._discrete = graph.discrete[self._nodes]
        self.outline = self._outline(bugs, ends, rng)

    def terms(self, points: Array) -> Array:
        flat, jacobian = self._coordinates.forward(points)
        return np.hstack([self._terms(flat), jacobian])

    def values(self, points: Array, names: Collection[str]) -> Values:
        width = self._graph.watch(list(names))
        found = self._graph.ask(Command.VALUES, self._coordinates.forward(points)[0], width)
        return Packing({name: self.shapes[name] for name in names}).unpack(found)

    def coordinates(self, parameters: Values) -> Array:
        return self._coordinates.backward(self._flat(parameters))

    def relevant(self, names: Collection[str]) -> tuple[Array, Array]:
        graph = self._graph
        needed = np.zeros(len(graph.parents), bool)
        needed[graph.stochastic] = graph.fixed[graph.stochastic]
        needed[[node for node in graph.free if self._relations[node].value == FLAT]] = True
        own = graph.cell_nodes[graph.cells_of(names)]
        needed[own[own >= 0]] = True
        for node in reversed(range(len(needed))):
            if needed[node]:
                needed[graph.parents[node]] = True
        return needed[self._nodes], needed[np.concatenate([graph.stochastic, self._nodes])]

    def chain_start(self, rng: np.random.Generator) -> Array:
        """JAGS would start all chains at one point, where R-hat cannot show that they are stuck."""
        loose = ~self._discrete & ~self._given[self._coordinates.cells]
        steps = np.repeat([1, 0.1, 0.001], 4)[:, None] * rng.uniform(-1, 1, (12, len(loose)))
        tries = self._coordinates.forward(self._inside(self._start) + loose * steps)[0]
        tries = np.vstack([tries, self._start])
        start: Array = tries[np.isfinite(self._terms(tries).sum(axis=1))][0]
        return start

    def _transforms(self, ends: Array) -> list[Transform]:
        graph = self._graph
        shaped = [KINDS.get(name, "real") for name in graph.distributions[graph.free]]
        kinds = np.where(graph.discrete[graph.free], "discrete", np.array(shaped, str))
        simplex = np.isin(self._owners, graph.free[kinds == "simplex"])
        moving = np.where(simplex & (self._start == 0), -1, self._owners)  # a prior may be 0
        firsts = np.searchsorted(self._owners, graph.free)
        return list(node_transforms(moving, graph.free, kinds, ends[:, firsts]))

    def _outline(self, bugs: Translated, ends: Array, rng: np.random.Generator) -> Outline:
        graph, cells, first = self._graph, self._coordinates.cells, self._inside(self._start)
        lines = np.array([self._relations[node].line for node in graph.stochastic.tolist()])
        distinct, statements = np.unique(lines, return_inverse=True)
        observed = set(lines[graph.fixed[graph.stochastic]].tolist())
        every = [relation for relation, _ in syntax.relations(bugs.program.model)]
        return Outline(
            {name: shape for name, shape in self.shapes.items() if self._is_defined(name, bugs)},
            graph.names[self._cells][cells],
            np.where(self._discrete, ends[:, cells], np.nan),
            [Statement(place_at(self._file, at), at in observed) for at in distinct.tolist()],
            np.concatenate([statements, np.full(len(cells), JACOBIAN)]),
            {each.target.name: place_at(self._file, each.line) for each in reversed(every)},
            np.vstack([first + ~self._discrete * jitters(rng, len(cells)), first]),
            caveat=_caveat(graph, bugs.program),
        )

    def _terms(self, flat: Array) -> Array:
        """A NaN, as from the log of a negative number, is outside the support."""
        terms = self._graph.ask(Command.TERMS, flat, len(self._graph.stochastic))
        return np.where(np.isnan(terms) | (terms < -1e300), -np.inf, terms)

    def _inside(self, start: Array) -> Array:
        """Its coordinates. JAGS may start on a bound, and those are moved off it."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self._coordinates.backward(start[None]), posinf=5, neginf=-5)

    def _flat(self, values: Values) -> Array:
        """Points from whole variables, with NaN for those that are not given."""
        count = len(next(iter(values.values()), [0]))
        cells = np.full((count, len(self._graph.cell_nodes)), np.nan)
        for name, rows in values.items():
            cells[:, self._graph.cells_of([name])] = rows.reshape(count, -1, order="F")
        return cells[:, self._cells]

    def _declared_cells(self) -> Array:
        """For each cell of a point, that of the variable on the left of its `~`."""
        graph, found = self._graph, np.zeros(len(self._owners), int)
        for cell in np.flatnonzero(np.isin(graph.cell_nodes, graph.free)):
            node = graph.cell_nodes[cell]
            if graph.names[cell] == self._relations[node].target.name:
                found[np.searchsorted(self._owners, node) + graph.cell_offsets[cell]] = cell
        return found

    def _is_defined(self, name: str, bugs: Translated) -> bool:
        """Data is no variable, unless part of it is missing."""
        return name in self.parameters or name not in bugs.data

    def _require_finite(self, start: Array) -> None:
        graph = self._graph
        for node in graph.stochastic[~np.isfinite(self._terms(start[None])[0])][:1]:
            relation = self._relations[node]
            name = relation.target.name
            cell = np.flatnonzero(graph.cell_nodes[graph.cells_of([name])] == node)[0]
            index = np.unravel_index(cell, self.shapes[name], order="F")
            scalar = name + (f"[{','.join(str(at + 1) for at in index)}]" if index else "")
            raise FitError(
                f"{self._file}, line {relation.line}: {scalar} has no finite log density at the "
                "starting values. Check the data, or give inits."
            )


def _shapes(graph: Graph, program: syntax.Program) -> dict[str, tuple[int, ...]]:
    """JAGS does not tell a scalar from a vector of length 1, so its left side must."""
    indexed = {r.target.name for r, _ in syntax.relations(program.model) if r.target.indices}
    shapes = graph.packing.shapes.items()
    return {name: () if shape == (1,) and name not in indexed else shape for name, shape in shapes}


def _relations(graph: Graph, bugs: Translated, file: str) -> dict[int, syntax.Relation]:
    """Of each stochastic node. JAGS keeps no lines, and `a <- b` makes one node of two names."""
    known = Unrolled(bugs.program, bugs.data, file)
    found: dict[int, syntax.Relation] = {}
    in_model = [relation for relation, _ in syntax.relations(bugs.program.model)]
    for name in {each.target.name for each in in_model if each.operator == "~"} & {
        *graph.packing.shapes
    }:
        own = [each for each in in_model if each.target.name == name]
        nodes = graph.cell_nodes[graph.cells_of([name])]
        if len(own) == 1:
            found |= dict.fromkeys(nodes.tolist(), own[0])
        else:
            nodes = nodes.reshape(graph.packing.shapes[name], order="F")
            drawn = (each for each in known.instances(name) if each.relation.operator == "~")
            found |= {nodes[next(each.cells)].item(): each.relation for each in drawn}
    return found


def _caveat(graph: Graph, program: syntax.Program) -> str:
    if any(relation.operator == "~" for relation, _ in syntax.relations(program.data)):
        return "it depends on random numbers drawn in its data block"
    exact = np.isin(graph.distributions, EXACT).any()
    return "it observes a sum or a rounded value, which ties its parameters" if exact else ""
