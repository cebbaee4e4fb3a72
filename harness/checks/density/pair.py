"""Compare two implementations' densities, and record what was found."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from harness.checks.density import wording
from harness.checks.density.diagnosis import Diagnosis, diagnose
from harness.checks.density.effect import effect_of
from harness.checks.density.gaps import Bridge
from harness.checks.density.guessing import Pairs, Views, guesses, shape_of, views_of
from harness.checks.density.proof import Match, Mismatch, differing_cells, matches_relabelled, prove
from harness.checks.density.side import Side, Unable
from harness.checks.density.view import view_of
from harness.checks.phrasing import relabelling_hint
from harness.runs.records import DensityPair

MAX_COMPONENTS = 4  # of a mixture whose relabelling is tried unasked
MAX_INTEGRATED_GUESSES = 3

Conclusion = tuple[Match | Mismatch, Diagnosis | None]


class Pairing:
    def __init__(
        self, first: Side, second: Side, variables: list[str], exchangeable: list[list[str]]
    ) -> None:
        self._sides, self._variables = (first, second), variables
        self._listed = [v for v in variables if all(v in s.outline.shapes for s in self._sides)]
        self._exchangeable = exchangeable
        self._record = DensityPair(first=first.name, second=second.name, result="match")

    def compare(self) -> DensityPair:
        try:
            found, diagnosis = self._conclude()
            if isinstance(found, Match):
                return self._matched(found)
            for side in self._sides:
                if side.outline.caveat:
                    raise Unable(
                        f"that of {side.name} may differ only because {side.outline.caveat}"
                    )
            return self._mismatched(found, diagnosis or diagnose(found))
        except Unable as why:
            detail = f"The log densities could not be compared: {why}."
            return self._record.model_copy(update={"result": "not comparable", "detail": detail})

    def _conclude(self) -> Conclusion:
        self._require_common_shapes()
        groups = [found for group in self._exchangeable if (found := self._positions(group))]
        pairs = [(name, name) for name in self._listed]
        with suppress(Unable):
            if _is_whole(views := views_of(*self._sides, pairs)):
                return prove(*views, groups), None
        return self._with_unlisted(pairs, groups)

    def _require_common_shapes(self) -> None:
        if not self._listed:
            raise Unable("no listed variable follows from the parameters on both sides")
        for name in self._listed:
            if len({shape_of(side, name) for side in self._sides}) > 1:
                shapes = (f"{side.outline.shapes[name]} in {side.name}" for side in self._sides)
                raise Unable(f"{name} has shape {' and '.join(shapes)}")

    def _with_unlisted(self, pairs: Pairs, groups: list[list[int]]) -> Conclusion:
        """Guess which of the other parameters correspond or, failing that, integrate them out."""
        leads: list[tuple[Mismatch, Diagnosis]] = []
        for views in _whole_first(guesses(*self._sides, pairs)):
            with suppress(Unable):
                if isinstance(found := prove(*views, groups), Match):
                    return found, None
                if found.kind in ("terms", "support"):
                    leads.append((found, diagnosis := diagnose(found)))
                    # Whatever the other variables mean, a gap in listed ones alone is real.
                    if diagnosis.certain and max(diagnosis.variables) < len(pairs):
                        return found, diagnosis
        lead = min(leads, key=lambda each: len(each[1].variables), default=None)
        try:
            found = prove(*views_of(*self._sides, pairs), groups)
        except Unable as why:
            raise Unable(f"{why}{wording.lead(*lead, len(pairs)) if lead else ''}") from why
        if lead and isinstance(found, Mismatch) and found.kind == "terms":
            # Now that the gap is real, the guess shows its statements better than an integral can.
            return found, replace(lead[1], variables=diagnose(found).variables)
        return found, None

    def _matched(self, found: Match) -> DensityPair:
        """A match needs the listed variables to be equal too."""
        unproven = [name for name in self._variables if name not in self._listed]
        for bridge in found.bridges:
            for name in [name for name in unproven if name in bridge.source.side.outline.reported]:
                if (equal := _reported_equal(bridge, name)) is None:
                    continue
                if not equal:
                    places = {
                        s.name: [s.outline.definitions[name]]
                        for s in self._sides
                        if name in s.outline.definitions
                    }
                    return self._differs([name], Diagnosis([], places, "formula"), bridge, None)
                unproven.remove(name)
        return self._record.model_copy(update={"gap": found.gap, "unproven": unproven})

    def _mismatched(self, found: Mismatch, diagnosis: Diagnosis) -> DensityPair:
        first = next(b.source for b in found.bridges if b.source.side is self._sides[0])
        variables = [first.names[at] for at in diagnosis.variables]
        record = self._differs(variables, diagnosis, found.bridges[0], found.gap)
        if found.kind in ("terms", "support") and (
            effect := effect_of(found.bridges, len(self._listed))
        ):
            record.effect, record.effect_bound, record.moves = (
                effect.size,
                effect.bound,
                effect.scalar,
            )
        if not self._exchangeable and (group := self._mixture(found, variables)):
            record.hint = relabelling_hint(group)
        return record

    def _differs(
        self, variables: list[str], diagnosis: Diagnosis, bridge: Bridge, gap: float | None
    ) -> DensityPair:
        at_fault = [(s, place) for s in self._sides for place in diagnosis.places.get(s.name, [])]
        places = list(dict.fromkeys(place for _, place in at_fault))
        inputs = dict.fromkeys(line for side, place in at_fault for line in side.inputs_of(place))
        return DensityPair.model_validate(
            self._record.model_dump()
            | {
                "result": "mismatch",
                "gap": gap,
                "variables": variables,
                "kind": diagnosis.kind,
                "rows": diagnosis.rows,
                "places": [vars(place) for place in places],
                "inputs": [vars(place) for place in inputs if place not in places],
                "detail": wording.mismatch(variables, diagnosis, bridge, gap),
            }
        )

    def _mixture(self, found: Mismatch, at_fault: list[str]) -> list[str]:
        """The variables, if there are any, whose relabelling would remove the difference."""
        shapes = {name: self._sides[0].outline.shapes[name][:1] for name in self._listed}
        for size in {shapes[name] for name in at_fault if name in shapes} - {(), (1,)}:
            group = [name for name in shapes if shapes[name] == size]
            with suppress(Unable):
                if size[0] <= MAX_COMPONENTS and matches_relabelled(found, self._positions(group)):
                    return group
        return []

    def _positions(self, names: list[str]) -> list[int]:
        return [self._listed.index(name) for name in names if name in self._listed]


def _is_whole(views: Views) -> bool:
    return not any(view.hidden.any() for view in views)


def _whole_first(guessed: Iterable[Views]) -> Iterator[Views]:
    """Guesses that need no integral are exact and quick."""
    partial = []
    for views in guessed:
        if _is_whole(views):
            yield views
        else:
            partial.append(views)
    yield from partial[:MAX_INTEGRATED_GUESSES]


def _reported_equal(bridge: Bridge, name: str) -> bool | None:
    """Whether a variable that a sampler only reports is what the other side makes of its draws."""
    ours, theirs = bridge.source.side, bridge.target.side
    if name not in theirs.outline.shapes or len(bridge.orders) > 1:
        return None
    try:
        if not np.array_equal(
            view_of(theirs, [*bridge.target.names, name]).kept, bridge.target.kept
        ):
            return None
    except Unable:
        return None
    found, reported = bridge.read(ours.outline.starts), ours.outline.reported[name]
    if not found.trusted.any() or reported.shape[1] != theirs.width(name):
        return None
    reported = reported[found.trusted]
    return not differing_cells(
        reported, theirs.values(found.images[found.trusted], [name]), reported[:1]
    ).any()
