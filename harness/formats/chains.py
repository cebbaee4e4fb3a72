"""What the readers of draws share: checks across chains, and sampler statistics."""

from collections import Counter
from dataclasses import replace

from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing

ARVIZ_NAMES = {
    "accept_stat": "acceptance_rate",
    "divergent": "diverging",
    "n_divergent": "diverging",
    "n_leapfrog": "n_steps",
    "stepsize": "step_size",
    "treedepth": "tree_depth",
}


def check_lengths(lengths: dict[str, int]) -> None:
    """Refuse chains, given by name, unless they are equally long."""
    if len(set(lengths.values())) > 1:
        found = listing(f"{chain} has {length:,}" for chain, length in lengths.items())
        raise InputError(f"The chains have different numbers of draws: {found}.")


def column_places(columns: dict[str, list[str]]) -> list[list[int]]:
    """Where each named chain's columns go among the first chain's. All must have the same ones."""
    first, names = next(iter(columns.items()))
    place = {name: i for i, name in enumerate(names)}
    for chain, own in columns.items():
        if repeated := [name for name, count in Counter(own).items() if count > 1]:
            raise InputError(f"The column '{repeated[0]}' appears twice in {chain}.")
        if odd := sorted(place.keys() ^ set(own)):
            raise InputError(
                f"The columns of {first} and {chain} differ: only one has {listing(odd)}."
            )
    return [[place[name] for name in own] for own in columns.values()]


def with_stats(draws: Draws) -> Draws:
    """Move Stan's own columns, such as `divergent__`, to the sampler statistics."""
    values: dict[str, Array] = {}
    stats = dict(draws.stats)
    for name, array in draws.values.items():
        if name.endswith("__") and array.ndim == 2:
            stat = ARVIZ_NAMES.get(name[:-2], name[:-2])
            stats[stat] = array > 0 if stat == "diverging" else array
        else:
            values[name] = array
    if not values:
        raise InputError("There are no draws of any variable.")
    return replace(draws, values=values, stats=stats)
