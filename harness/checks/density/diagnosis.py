"""Name the variables, the statements and the rows of data behind a mismatch."""

from dataclasses import dataclass, field

import numpy as np

from harness.checks.density.gaps import Bridge, allowance
from harness.checks.density.proof import Mismatch
from harness.checks.density.view import Reach, View
from harness.core.draws import Array
from harness.core.source import Place
from harness.engines.protocol import JACOBIAN


@dataclass(frozen=True)
class Diagnosis:
    variables: list[int]  # positions among the views' names
    places: dict[str, list[Place]]  # by side
    kind: str
    rows: list[int] = field(default_factory=list)  # of data, counting from 1
    certain: bool = False  # the gap is known to involve no other variable


def diagnose(mismatch: Mismatch) -> Diagnosis:
    bridge = mismatch.bridges[0]
    views = bridge.source, bridge.target
    if mismatch.kind == "terms":
        return _terms(mismatch)
    if mismatch.kind == "support":
        return _support(bridge, mismatch.points)
    places = {view.side.name: _definitions(view, mismatch.variables) for view in views}
    return Diagnosis(mismatch.variables, places, mismatch.kind)


def _movers(view: View) -> list[int]:
    """The variables that can be moved while the others stay put."""
    given = {view.names.index(name) for name in view.given}
    return sorted(given if view.direct else given | set(view.variables[view.rows].tolist()))


def _hybrids(view: View, movers: list[int], base: Array, donor: Array) -> tuple[Array, Array]:
    """The base point with each variable in turn taken from the donor, and which could be made."""
    ours, theirs = view.values(np.stack([base, donor]))
    values = np.array([np.where(view.variables == at, theirs, ours) for at in movers])
    found = view.locate(values, np.tile(base, (len(movers), 1)))
    return found.points, found.reach == Reach.FOUND


def _support(bridge: Bridge, points: Array) -> Diagnosis:
    wide, narrow = bridge.source, bridge.target
    movers = _movers(wide)
    inside = points[1] if len(points) > 1 else None
    outside = bridge.read(points[:1])
    variables, certain = movers, False
    if inside is not None:
        hybrids, made = _hybrids(wide, movers, inside, points[0])
        alone = bridge.read(hybrids)
        variables = np.array(movers)[made & alone.excluded].tolist() or movers
        certain = (alone.reach[made & alone.excluded] == Reach.OUTSIDE).any()
    places = {view.side.name: _definitions(view, variables) for view in (wide, narrow)}
    if outside.reach[0] == Reach.FOUND:
        outline = narrow.side.outline
        culprits = outline.term_statements[narrow.side.terms(outside.images)[0] == -np.inf]
        statements = np.unique(culprits[culprits != JACOBIAN])
        if 0 < len(statements) < len(outline.statements):  # a rejection in Stan spoils them all
            places[narrow.side.name] = [outline.statements[at].place for at in statements]
    return Diagnosis(variables, places, "support", certain=bool(certain))


def _terms(mismatch: Mismatch) -> Diagnosis:
    bridge, points = mismatch.bridges[0], mismatch.points
    if len(bridge.target.given) > len(bridge.source.given):  # move what is most direct to move
        found = bridge.read(points)
        bridge, points = mismatch.bridges[1], found.images[found.finite]
    movers = _movers(bridge.source)
    suspect, anchor, nearby = points[0], points[1], points[-1]
    moves = [
        (anchor, suspect),
        (suspect, anchor),
        (anchor, nearby),
        (nearby, points[len(points) // 2]),
    ]
    made = [_hybrids(bridge.source, movers, *move) for move in moves]
    bases = np.repeat([base for base, _ in moves], len(movers), axis=0)
    # Coordinates that are integrated out stay put, so that only a variable moves a term.
    hybrids, bases = (
        np.where(bridge.source.kept, each, anchor)
        for each in (np.vstack([p for p, _ in made]), bases)
    )
    after = bridge.read(hybrids)
    before = bridge.read(bases[:: len(movers)])[np.arange(len(moves)).repeat(len(movers))]
    usable = np.concatenate([ok for _, ok in made]) & after.finite & before.finite
    moved = np.tile(movers, len(moves))[usable]
    after, before = after[usable], before[usable]
    rises = bridge.gaps(after) - bridge.gaps(before)
    involved = set(moved[np.abs(rises) > allowance(after, before)].tolist())
    certain = bool(involved) and set(moved[after.trusted & before.trusted]) == set(movers)
    variables = sorted(involved) or movers

    ours = Terms(bridge.source, after.points, before.points, moved)
    theirs = Terms(bridge.target, after.images, before.images, moved)
    noise = 1e-9 * (1 + np.abs(after.own) + np.abs(before.own))
    if twins := _twins_on_two_scales(ours, theirs, variables, noise):
        return Diagnosis(variables, twins, "jacobian", certain=certain)
    suspects = [
        (terms, terms.at_fault(other, set(variables), noise))
        for terms, other in ((ours, theirs), (theirs, ours))
    ]
    statements = {
        t.view.side.name: [t.view.side.outline.statements[at] for at in ats] for t, ats in suspects
    }
    places = {
        t.view.side.name: [each.place for each in statements[t.view.side.name]]
        or _definitions(t.view, variables)
        for t, _ in suspects
    }
    observed = {each.observed for found in statements.values() for each in found} - {None}
    kind = "likelihood" if observed == {True} else "prior" if observed == {False} else "terms"
    rows = _rows([t.of(ats) for t, ats in suspects], rises, noise) if kind == "likelihood" else []
    return Diagnosis(variables, places, kind, rows, certain)


class Terms:
    """How each of a side's terms changes over some moves, each of one variable."""

    def __init__(self, view: View, after: Array, before: Array, moved: Array) -> None:
        self.view, self._moved, self._ends = view, moved, (after, before)
        self._statements = np.where(view.terms, view.side.outline.term_statements, JACOBIAN)
        self._rises = np.nan_to_num(
            view.side.terms(after) - view.side.terms(before), posinf=0, neginf=0
        )
        used = np.unique(self._statements[self._statements != JACOBIAN]).tolist()
        self.sums = {at: self.of([at]).sum(axis=1) for at in used}

    def of(self, statements: list[int]) -> Array:
        return np.asarray(self._rises[:, np.isin(self._statements, statements)])

    def marks(self, variables: list[int]) -> Array:
        """A number for each parameter's element that these variables move, from its values."""
        side, rows = self.view.side, np.isin(self._moved, variables)
        after, before = (side.values(each[rows], side.parameters) for each in self._ends)
        marks = np.random.default_rng(0).uniform(0.5, 1, len(after)) @ (after - before)
        return np.asarray(marks[np.abs(marks) > 1e-9 * np.abs(after).max(axis=0, initial=0)])

    def depends(self, noise: Array) -> dict[int, set[int]]:
        """The variables that move each statement."""
        return {at: set(self._moved[np.abs(d) > noise].tolist()) for at, d in self.sums.items()}

    def has_twin(self, statement: int, other: "Terms", noise: Array) -> bool:
        rises = self.sums[statement]
        return any((np.abs(rises - twin) <= noise).all() for twin in other.sums.values())

    def at_fault(self, other: "Terms", involved: set[int], noise: Array) -> list[int]:
        """Statements with no twin on the other side, whose variables best fit those of the gap."""
        depends = {
            at: used
            for at, used in self.depends(noise).items()
            if not self.has_twin(at, other, noise)
        }
        within = {at: used for at, used in depends.items() if used and used <= involved}
        found = [
            at for at, used in within.items() if not any(used < more for more in within.values())
        ]
        for variable in involved.difference(*within.values()):
            if holders := [at for at, used in depends.items() if variable in used]:
                found.append(min(holders, key=lambda at: len(depends[at] - involved)))
        return sorted(set(found))


def _twins_on_two_scales(
    ours: Terms, theirs: Terms, variables: list[int], noise: Array
) -> dict[str, list[Place]]:
    """Priors that are one function of different parameters, if nothing else can explain the gap."""
    found = {}
    for terms, other in (ours, theirs), (theirs, ours):
        alone = [at for at, used in terms.depends(noise).items() if used and used <= set(variables)]
        statements = (terms.view.side.outline.statements[at] for at in alone)
        priors = [each.place for each in statements if not each.observed]
        if not priors or not all(terms.has_twin(at, other, noise) for at in alone):
            return {}
        found[terms.view.side.name] = priors
    same_scale = np.isclose(ours.marks(variables)[:, None], theirs.marks(variables), 1e-6, 0)
    return {} if same_scale.any() else found


def _rows(sides: list[Array], gap: Array, noise: Array) -> list[int]:
    """The observations whose terms have no twin, if that is only some of them."""
    shorter, longer = sorted(sides, key=lambda terms: terms.shape[1])
    weights = np.random.default_rng(0).uniform(0.5, 1, len(gap))
    marks, tolerance = weights @ longer, weights @ noise
    if shorter.shape[1] <= 1:  # one side sums its rows, so only a single one can be recognised
        found = np.abs(np.abs(marks) - abs(weights @ gap)) <= 100 * tolerance
    elif shorter.shape[1] == longer.shape[1]:
        found = np.abs(marks - weights @ shorter) > tolerance
    else:
        twins = np.sort(weights @ shorter)
        found = np.searchsorted(twins, marks - tolerance) == np.searchsorted(
            twins, marks + tolerance, "right"
        )
    return [] if 2 * found.sum() > len(found) else (np.flatnonzero(found) + 1).tolist()


def _definitions(view: View, variables: list[int]) -> list[Place]:
    definitions = view.side.outline.definitions
    names = (view.names[at] for at in variables)
    return list(dict.fromkeys(definitions[name] for name in names if name in definitions))
