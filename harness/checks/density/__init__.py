"""Prove two implementations the same model from their log densities, or say where they differ.

The work is done in a task of its own (`request.py`), and this turns its results into findings.
Within that task:

    meeting -> pair -> guessing (which variables) -> proof -> diagnosis, effect
    proof -> survey (which points), gaps, support
    gaps -> view -> chart (differences, recursion), integration -> side (an engine)
"""

from collections.abc import Iterator

from harness.checks.protocol import Check, Material, each, pairs
from harness.core.columns import variable_of
from harness.core.errors import joined, listing
from harness.runs.records import DensityPair
from harness.verdict.ledger import Finding, Owed


def _own(owed: list[Owed], material: Material) -> Iterator[Finding]:
    found = material.densities
    for one in owed:
        (name,) = one.subjects
        if why := found.broken.get(name) or found.unloaded.get(name):
            yield one.found("undecided", f"The log density of {name} could not be checked. {why}")
        elif name in found.absent:
            yield _left_to_draws(
                one, material, f"{name} has no log density to compare.", held_up_by=[name]
            )
        else:
            yield one.found("passed")


def _make(owed: list[Owed], material: Material) -> Iterator[Finding]:
    found = material.densities
    compared = {frozenset((pair.first, pair.second)): pair for pair in found.pairs}
    for one in owed:
        pair = compared.get(frozenset(one.subjects))
        if absent := [name for name in one.subjects if name in found.absent]:
            yield _left_to_draws(one, material, "", held_up_by=absent)
        elif pair is None:
            names = joined(n for n in one.subjects if n in found.broken | found.unloaded)
            yield one.found("undecided", f"The log density of {names} could not be checked.")
        elif pair.result == "undecided":
            yield one.found("undecided", pair.detail)
        elif pair.result == "not comparable":
            yield _left_to_draws(one, material, f"{pair.first} and {pair.second}: {pair.detail}")
        elif pair.result == "mismatch":
            yield _difference(one, pair, material)
        else:
            unproven = list(dict.fromkeys(map(variable_of, pair.unproven)))
            if proven := [name for name in one.variables if name not in unproven]:
                yield one.found("passed", variables=proven)
            if unproven:
                names = listing(unproven)
                detail = f"The parameters do not determine {names}, so no density speaks for it."
                yield _left_to_draws(one, material, detail, variables=unproven)


def _left_to_draws(owed: Owed, material: Material, detail: str, **more: object) -> Finding:
    if "draws" in material.scope.evidence:
        return owed.found("not applicable", detail, **more | {"held_up_by": []})
    return owed.found("undecided", f"{detail} Only draws can decide: use `run`.".strip(), **more)


def _difference(owed: Owed, pair: DensityPair, material: Material) -> Finding:
    _estimate_effect(pair, material)
    sentences = [pair.detail]
    data = material.scope.data_of(owed.subjects)
    if pair.hint and not (data and data.differences):
        sentences.append(pair.hint)
    if pair.places:
        sentences.append("See " + joined(f"{p.where} `{p.text}`" for p in pair.places) + ".")
    if pair.inputs:
        sentences.append(f"They draw on {joined(p.where for p in pair.inputs)}.")
    if pair.effect is not None:
        sentences.append(f"This moves {pair.moves} most, by {pair.effect:.2g} sd.")
    at_fault = [name for name in map(variable_of, pair.variables) if name in owed.variables]
    return owed.found(
        "differs",
        " ".join(sentences),
        at_fault=at_fault,
        effect=pair.effect,
        resolution=pair.effect_bound,
    )


def _estimate_effect(pair: DensityPair, material: Material) -> None:
    """Reweighting needs sound chains. Where it could not serve, the draws are set side by side."""
    draws = material.measurements
    if draws is None or not {pair.first, pair.second} <= set(draws.trusted):
        pair.effect = pair.effect_bound = pair.moves = None
    elif pair.effect is None:
        found = draws.between(pair.first, pair.second)
        pair.effect, pair.effect_bound = float(found.size.max()), float(found.bound.max())
        pair.moves = draws.layout.names[found.size.max(axis=1).argmax()]


OWN = Check("own density", "density", each, _own)
CHECK = Check("density", "density", pairs, _make, by_variable=True)
