"""One list of scalars for all of a model's fits, each of which may have only some of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from os import cpu_count
from typing import Any, TypeVar

import numpy as np

from harness.core.axes import Misfit, match_axes
from harness.core.columns import regrouped, variable_of
from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing

Columns = TypeVar("Columns")  # a dataclass of arrays with a row for each scalar


@dataclass(frozen=True)
class Layout:
    fits: dict[str, Draws]  # without the variables that no other fit has
    names: list[str]  # of each scalar, such as `theta[2]`
    labels: list[str]
    places: dict[str, Array]  # each scalar's position in each fit, or -1
    reported: dict[str, list[str]]  # all of each fit's variables
    misfits: dict[str, str]  # why a fit could not be aligned

    @cached_property
    def variables(self) -> list[str]:
        """Of each scalar."""
        return [variable_of(name) for name in self.names]

    @cached_property
    def members(self) -> dict[str, Array]:
        """The scalars of each variable."""
        found: dict[str, list[int]] = {}
        for position, variable in enumerate(self.variables):
            found.setdefault(variable, []).append(position)
        return {variable: np.array(positions) for variable, positions in found.items()}

    def has(self, fit: str) -> Array:
        return self.places[fit] >= 0

    def title(self, scalar: int) -> str:
        return self.names[scalar] + (f" ({self.labels[scalar]})" if self.labels[scalar] else "")

    def take(self, fit: str, scalars: Array) -> Array:
        """Draws shaped (scalar, chain, draw), which are 0 where the fit lacks the scalar."""
        return self.fits[fit].take(self.places[fit][scalars])

    def in_turn(self, among: Array, most: int) -> Array:
        """The first scalar of each variable, then the second of each, and so on."""
        rounds = zip_longest(*(each[among[each]].tolist() for each in self.members.values()))
        ordered = (at for at in chain.from_iterable(rounds) if at is not None)
        return np.array(sorted(islice(ordered, most)), dtype=int)

    def by_blocks(self, fit: str, work: Callable[[Array, Array], Columns]) -> Columns:
        """Apply `work(scalars, draws)` to all scalars, on a few threads, and join the results."""

        def one(scalars: Array) -> Any:
            with np.errstate(all="ignore"):
                return work(scalars, self.take(fit, scalars))

        with ThreadPoolExecutor(min(cpu_count() or 1, 4)) as pool:
            parts = list(pool.map(one, self.fits[fit].batches(len(self.names))))
        keys = [field.name for field in fields(parts[0])]
        columns = {key: np.concatenate([getattr(part, key) for part in parts]) for key in keys}
        joined: Columns = replace(parts[0], **columns)
        return joined


def align(
    fits: Mapping[str, Draws],
    dims: Mapping[str, list[str]] | None = None,
    coords: Mapping[str, list[Any]] | None = None,
) -> Layout:
    """Match the fits cell for cell. `dims` and `coords` are the manifest's, and lead."""
    fits = {name: regrouped(draws, fits.values()) for name, draws in fits.items()}
    reported = {n: list(dict.fromkeys(map(variable_of, fit.values))) for n, fit in fits.items()}
    holders = Counter(chain.from_iterable(reported.values()))
    shared = {variable for variable, count in holders.items() if count >= min(2, len(fits))}
    if not shared:
        sides = "; ".join(f"{name} has {listing(own)}" for name, own in reported.items())
        raise InputError(f"The fits have no variable in common: {sides}.")

    matched = {name: Draws({}, draws.stats) for name, draws in fits.items()}
    cells: dict[str, dict[str, str]] = {name: {} for name in fits}  # scalar -> label
    misfits: dict[str, str] = {}
    for variable in dict.fromkeys(chain.from_iterable(fit.values for fit in fits.values())):
        if variable_of(variable) not in shared:
            continue
        holding = {n: fit for n, fit in fits.items() if variable in fit.values and n not in misfits}
        for name, found in match_axes(variable, holding, dims or {}, coords or {}).items():
            if isinstance(found, Misfit):
                misfits[name] = found.why
            else:
                found.add_to(matched[name], variable)
                cells[name].update(found.cells(variable))
    aligned = {name: fit for name, fit in matched.items() if name not in misfits and fit.values}
    scalars = dict(_union([cells[name] for name in aligned]))
    places = {}
    for name in aligned:
        own = {scalar: position for position, scalar in enumerate(cells[name])}
        places[name] = np.array([own.get(scalar, -1) for scalar in scalars])
    return Layout(aligned, list(scalars), list(scalars.values()), places, reported, misfits)


def _union(cells: list[dict[str, str]]) -> Iterator[tuple[str, str]]:
    """Every scalar with its label, and those of a variable together."""
    by_variable: dict[str, dict[str, str]] = {}
    for scalar, label in chain.from_iterable(each.items() for each in cells):
        by_variable.setdefault(variable_of(scalar), {}).setdefault(scalar, label)
    return chain.from_iterable(each.items() for each in by_variable.values())
