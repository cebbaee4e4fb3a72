"""Each scalar's location, spread and interval ends, in one fit against another or a reference."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from harness.checks import phrasing
from harness.checks.battery import held_up, known_to_differ, sides_taken
from harness.checks.measurements import Measurements, measure
from harness.checks.protocol import Check, Material, pairs
from harness.core.errors import listing
from harness.core.features import ASPECTS
from harness.core.layout import align
from harness.core.naming import relabelled
from harness.verdict.ledger import Finding, Owed

MAX_COMPONENTS = 10  # of a mixture whose relabelling is tried unasked


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    layout = material.draws.layout
    for one in owed:
        first, second = (set(layout.reported[name]) for name in one.subjects)
        for name, own in zip(one.subjects, (first - second, second - first), strict=True):
            if extra := [variable for variable in one.variables if variable in own]:
                detail = (
                    f"Not compared, as only some fits have them: {listing(extra, 50)} (in {name})."
                )
                yield one.found("not applicable", detail, variables=extra)
        if neither := [variable for variable in one.variables if variable not in first | second]:
            yield one.found("not applicable", variables=neither)
        if shared := tuple(variable for variable in one.variables if variable in first & second):
            found = compared(replace(one, variables=shared), material)
            yield from chain.from_iterable(
                _unless_unmatched(each, material.draws) for each in found
            )


def compared(owed: Owed, material: Material) -> Iterator[Finding]:
    """Findings for variables that both subjects have."""
    draws, (first, second) = material.draws, owed.subjects
    if finding := held_up(owed, draws.untrusted):
        yield finding
        return
    found, members = draws.between(first, second), draws.layout.members
    z, bounds = np.abs(found.z).max(axis=1), found.bound.copy()
    if second not in draws.references:  # a reference judges its scalars' precision alone
        for reference in draws.references.values():
            bounds[reference.covers] = 0
    differing = [name for name in owed.variables if z[members[name]].max() > draws.threshold]
    widest = {name: bounds[members[name]].max() for name in owed.variables if name not in differing}
    short = any(name in draws.too_short for name in owed.subjects)
    loose = [name for name in widest if short or widest[name] >= material.scope.tolerance]
    if differing:
        yield _difference(owed, draws, differing)
    if tight := [name for name in widest if name not in loose]:
        yield owed.found("passed", variables=tight, resolution=max(widest[name] for name in tight))
    if loose and known_to_differ(owed, material):
        yield owed.found("not applicable", variables=loose)
    elif loose:
        scalars = members[max(loose, key=widest.__getitem__)]
        row, aspect = np.unravel_index(bounds[scalars].argmax(), (len(scalars), len(ASPECTS)))
        scalar = scalars[row]
        sizes = {
            n: draws.moments[n].ess[scalar, aspect] for n in owed.subjects if n in draws.moments
        }
        subject = f"{ASPECTS[aspect]} of {draws.layout.names[scalar]}"
        yield held_up(owed, draws.too_short, variables=loose) or owed.found(
            "undecided",
            phrasing.imprecise(subject, bounds[scalar, aspect], material.scope.tolerance),
            variables=loose,
            held_up_by=[name for name in sizes if sizes[name] == min(sizes.values())],
            resolution=bounds[scalar, aspect],
        )


def _difference(owed: Owed, draws: Measurements, variables: list[str]) -> Finding:
    first, second = owed.subjects
    found, sides, hint = draws.between(first, second), {}, ""
    if second not in draws.references:
        sides = sides_taken(
            owed.subjects,
            [*draws.trusted, *draws.references],
            lambda side, third: draws.between(side, third).z.flat[found.worst],
            draws.threshold,
        )
        hint = _relabelling_hint(draws, owed.subjects, variables)
    return owed.found(
        "differs",
        phrasing.marginal_gap(draws, first, second) + hint,
        converse=phrasing.marginal_gap(draws, second, first) + hint,
        variables=variables,
        at_fault=variables,
        effect=found.size.max(),
        resolution=found.bound.max(),
        sides=sides,
    )


def _relabelling_hint(draws: Measurements, pair: tuple[str, ...], variables: list[str]) -> str:
    """If sorting a mixture's components would remove the difference, say so."""
    fits = {name: draws.layout.fits[name] for name in pair}
    sizes = {fit.shapes.get(name, ())[:1] for fit in fits.values() for name in variables}
    if len(sizes) > 1 or not (2,) <= min(sizes) <= (MAX_COMPONENTS,):
        return ""
    for lead in variables[:3]:
        group = [lead, *(name for name in variables if name != lead)]
        narrowed = {
            n: replace(fit, values={v: fit.values[v] for v in group}) for n, fit in fits.items()
        }
        if narrowed[pair[0]].size > 1000:
            break
        again = measure(align({name: relabelled(fit, group) for name, fit in narrowed.items()}))
        if np.abs(again.between(*pair).z).max() <= draws.threshold:
            return " " + phrasing.relabelling_hint(group)
    return ""


def _unless_unmatched(finding: Finding, draws: Measurements) -> Iterator[Finding]:
    """A variable does not pass while one of its elements has no partner."""
    layout, (first, second) = draws.layout, finding.subjects
    lone = layout.has(first) != layout.has(second)
    unmatched = [name for name in finding.variables if lone[layout.members[name]].any()]
    if finding.outcome != "passed" or not unmatched:
        yield finding
        return
    scalars = [at for name in unmatched for at in layout.members[name] if lone[at]]
    owners = (
        f"{layout.title(at)} in {first if layout.has(first)[at] else second}" for at in scalars
    )
    detail = f"Some elements have no match: {listing(owners, 6)}. Give both sides the same ones."
    yield finding.model_copy(
        update={
            "outcome": "undecided",
            "variables": unmatched,
            "detail": detail,
            "resolution": None,
        }
    )
    if rest := [name for name in finding.variables if name not in unmatched]:
        yield finding.model_copy(update={"variables": rest})


CHECK = Check("marginals", "draws", pairs, _make, by_variable=True)
