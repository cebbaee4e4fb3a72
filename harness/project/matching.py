"""Which of several implementations' variables are the same, by their names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

from harness.core.columns import variable_of
from harness.core.draws import Shapes
from harness.core.errors import InputError, listing, suggest
from harness.core.naming import spelling

MODEL = "comparison"  # the one model of a run without a manifest
MAX_FITS = 20  # in it. The pairs grow as its square


@dataclass(frozen=True)
class Offer:
    """What one implementation has."""

    shapes: Shapes
    parameters: Collection[str] = ()
    monitors: Collection[str] = ()  # none if it does not choose
    random: Collection[str] = ()  # predictions, which are compared only on request


@dataclass
class Matches:
    names: dict[str, dict[str, str]] = field(default_factory=dict)  # common -> each one's own
    notes: list[str] = field(default_factory=list)

    def renames(self, implementation: str) -> dict[str, str]:
        own = ((name, each.get(implementation, name)) for name, each in self.names.items())
        return {name: spelt for name, spelt in own if spelt != name}


def parse_renames(texts: Sequence[str]) -> list[tuple[str, str]]:
    """Each as its old name and its new one, which is no element if the other is none."""
    pairs = []
    for text in texts:
        old, _, new = (part.strip() for part in text.partition("="))
        if not (old and new) or (variable_of(old) != old and variable_of(new) != new):
            raise InputError(f"Write --rename {text} as OLD=NEW, such as 'beta[1]=intercept'.")
        pairs.append((old, new) if variable_of(new) == new else (new, old))
    return pairs


def renamed(
    pairs: list[tuple[str, str]], names: Mapping[str, Collection[str]]
) -> dict[str, dict[str, str]]:
    """For each implementation, its own name for each new one, where that is the old."""
    found: dict[str, dict[str, str]] = {each: {} for each in names}
    for old, new in pairs:
        holders = [each for each, own in names.items() if variable_of(old) in own]
        if not holders:
            every = dict.fromkeys(name for own in names.values() for name in own)
            raise InputError(f"Nothing has a variable '{old}' to rename. {suggest(old, every)}")
        for each in [each for each in holders if new not in names[each]] or holders:
            found[each][new] = old
    return found


def match(offers: Mapping[str, Offer], renames: Sequence[str], wanted: Sequence[str]) -> Matches:
    """Unless some are wanted, those of interest that all have in one shape."""
    chosen = renamed(parse_renames(renames), {n: {*o.shapes, *o.random} for n, o in offers.items()})
    vocabularies = {
        each: {
            name: name
            for name in [*offer.shapes, *offer.random]
            if name not in chosen[each].values()
        }
        | chosen[each]
        for each, offer in offers.items()
    }
    found, misshapen = Matches(), []
    for name in wanted or list(vocabularies[next(iter(offers))]):
        own = {
            each: twin
            for each, known in vocabularies.items()
            if (twin := _twin(name, known, vocabularies))
        }
        if wanted and (lacking := [each for each in offers if each not in own]):
            raise InputError(
                f"{lacking[0]} has no '{name}'. {suggest(name, vocabularies[lacking[0]])}"
            )
        shapes = {_shape(offers[each], spelt) for each, spelt in own.items()}
        if wanted or (
            len(own) == len(offers) and _is_of_interest(own, offers, name in _new(chosen))
        ):
            if len(shapes) == 1 or wanted:
                found.names[name] = own
            else:
                misshapen.append(name)
    if not found.names:
        sides = "; ".join(f"{each} has {listing(offer.shapes)}" for each, offer in offers.items())
        raise InputError(
            f"No variable is common to all, in one shape: {sides}. Use --rename OLD=NEW."
        )
    found.notes = _notes(found, offers, misshapen)
    return found


def _new(chosen: Mapping[str, dict[str, str]]) -> set[str]:
    return {name for each in chosen.values() for name in each}


def _twin(name: str, known: dict[str, str], every: Mapping[str, dict[str, str]]) -> str | None:
    """Another spelling counts only if no implementation tells the two apart."""
    if name in known:
        return known[name]
    alike = (
        [other for other in each if spelling(other) == spelling(name)]
        for each in (known, *every.values())
    )
    own, *others = alike
    return known[own[0]] if len(own) == 1 and max(map(len, others)) == 1 else None


def _shape(offer: Offer, name: str) -> tuple[int, ...]:
    shape = offer.shapes.get(name, ())  # an element is a scalar
    return shape if prod(shape) > 1 else ()


def _is_of_interest(own: dict[str, str], offers: Mapping[str, Offer], asked: bool) -> bool:
    """A parameter, or a quantity that no script leaves out of its monitors."""
    sides = [(offers[each], variable_of(name)) for each, name in own.items()]
    parameter = any(name in offer.parameters for offer, name in sides)
    predicted = any(name in offer.random for offer, name in sides)
    monitored = all(
        name in map(variable_of, offer.monitors) or not offer.monitors for offer, name in sides
    )
    return asked or ((parameter or monitored) and not predicted)


def _notes(found: Matches, offers: Mapping[str, Offer], misshapen: list[str]) -> list[str]:
    def phrase(name: str) -> str:
        others = [
            f"{spelt} in {each}" for each, spelt in found.names[name].items() if spelt != name
        ]
        return f"{name} ({', '.join(others)})" if others else name

    notes = [f"Compared: {listing(map(phrase, found.names), 30)}."]
    for each, offer in offers.items():
        used = {variable_of(own[each]) for own in found.names.values()}
        if left := [name for name in [*offer.shapes, *offer.random] if name not in used]:
            notes.append(f"Left over in {each}: {listing(left)}.")
    if misshapen:
        notes.append(f"The shapes of {listing(misshapen)} differ.")
    return [" ".join(notes)]
