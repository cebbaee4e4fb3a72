"""Which variables to set side by side: those the user listed, and guesses at the rest.

A guess may prove two models the same, but never different: it may be the guess that is wrong.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice, product

from harness.checks.density.side import Side, Unable
from harness.checks.density.standardising import standardised
from harness.checks.density.view import View, view_of
from harness.core.naming import spelling

Pairs = list[tuple[str, str]]  # a name on each side
Views = tuple[View, View]

MAX_GUESSES = 6  # of each sort


def views_of(first: Side, second: Side, pairs: Pairs) -> Views:
    return view_of(first, [a for a, _ in pairs]), view_of(second, [b for _, b in pairs])


def shape_of(side: Side, name: str) -> tuple[int, ...]:
    """A scalar and a vector of one are the same."""
    return tuple(size for size in side.outline.shapes[name] if size != 1)


def guesses(first: Side, second: Side, listed: Pairs) -> Iterator[Views]:
    """The listed variables with some others, the likeliest first."""
    seen = [listed]
    for extra in _extras(first, second, listed):
        if (pairs := listed + extra) not in seen:
            seen.append(pairs)
            with suppress(Unable):
                yield views_of(first, second, pairs)


def _extras(first: Side, second: Side, listed: Pairs) -> Iterator[Pairs]:
    taken = {name for name, _ in listed}
    ours, theirs = (_spare(side, taken) for side in (first, second))
    by_spelling = {spelling(name): name for name in theirs}
    twins = {name: name if name in theirs else by_spelling.get(spelling(name)) for name in ours}
    named = [
        (name, twin)
        for name, twin in twins.items()
        if twin
        and (twin == name or twin not in ours)
        and shape_of(first, name) == shape_of(second, twin)
    ]
    parameters = [(a, b) for a, b in named if a in first.parameters or b in second.parameters]
    yield parameters
    yield named
    with suppress(Unable):
        views = views_of(first, second, listed + parameters)
        for offer in (_unlisted, _standardised):
            yield from (parameters + more for more in _by_shape(*views, offer))
            for more in _by_shape(views[1], views[0], offer):
                yield parameters + [(a, b) for b, a in more]
    for doubtful in parameters[:MAX_GUESSES]:  # one name with two meanings
        yield [pair for pair in named if pair != doubtful]


def _spare(side: Side, taken: Collection[str]) -> list[str]:
    return [name for name in side.outline.shapes if name not in taken and name not in side.added]


def _unlisted(view: View) -> list[str]:
    return _spare(view.side, view.names)


def _standardised(view: View) -> list[str]:
    hidden = view.side.owners_of(view.hidden)
    return [name for each in hidden if (name := standardised(view.side, each))]


def _by_shape(view: View, other: View, offer: Callable[[View], list[str]]) -> Iterator[Pairs]:
    """Ways to pair a view's unmatched parameters with the variables that the other offers."""
    left = view.side.owners_of(view.hidden)
    spare = offer(other) if left else []
    options = {
        n: [s for s in spare if shape_of(other.side, s) == shape_of(view.side, n)] for n in left
    }
    options = {name: found for name, found in options.items() if found}
    choices = islice(product(*options.values()), 1000)
    distinct = (choice for choice in choices if len(set(choice)) == len(choice))
    return (list(zip(options, choice, strict=True)) for choice in islice(distinct, MAX_GUESSES))
