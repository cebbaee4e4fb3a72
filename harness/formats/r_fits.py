"""The draws in R's fitted objects. Each package keeps them in its own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.core.columns import element_name, from_columns
from harness.core.draws import Array, Draws
from harness.core.errors import InputError, listing
from harness.core.limits import check_size
from harness.formats.chains import check_lengths, column_places, with_stats
from harness.formats.files import decoding
from harness.formats.r_objects import Node, is_workspace, load_r

CHAIN_COLUMNS = (".chain", "chain__", "chain", "CHAIN", "Chain")
COUNTERS = (".iteration", ".draw", "iter__", "draw__", "iteration", "Iteration", "iter", "draw")
NOT_MCMC = "This is an approximation or an optimum, and holds no MCMC draws."


@dataclass(frozen=True)
class Chain:
    names: list[str]
    rows: Array  # shaped (draw, name)

    def beside(self, other: "Chain") -> "Chain":
        """NIMBLE may thin its two sets of monitors differently. The iterations in both are kept."""
        length = min(len(self.rows), len(other.rows))
        if not length or len(self.rows) % length or len(other.rows) % length:
            raise InputError(
                f"$samples has {len(self.rows):,} draws and $samples2 has {len(other.rows):,}, so "
                "they cannot be matched. Save one of them by itself."
            )
        new = [at for at, name in enumerate(other.names) if name not in self.names]
        ours, theirs = (
            a[len(a) // length - 1 :: len(a) // length] for a in (self.rows, other.rows)
        )
        return Chain(
            self.names + [other.names[at] for at in new], np.hstack([ours, theirs[:, new]])
        )


def read_r_fit(path: Path) -> Draws:
    root = load_r(path)
    with decoding("a fit as its package saves it"):
        objects = root.members if is_workspace(root) else [("", root)]
        fits = {name: found for name, each in objects if (found := _chains(each))}
        if len(fits) > 1:
            raise InputError(
                f"Several objects could be draws: {listing(fits)}. Save one by itself."
            )
        if not fits:
            held = listing(name or " ".join(each.classes) for name, each in objects)
            raise InputError(
                f"No MCMC draws were found{held and f' in {held}'}. docs/files.md lists the fits "
                "that are read. Save any other with saveRDS(posterior::as_draws_array(fit))."
            )
        return _assemble(fits.popitem()[1])


def _assemble(chains: list[Chain]) -> Draws:
    labelled = {f"chain {number}": chain for number, chain in enumerate(chains, 1)}
    if ".log_weight" in chains[0].names:
        raise InputError("These draws are weighted. Save posterior::resample_draws() of them.")
    places = column_places({label: chain.names for label, chain in labelled.items()})
    check_lengths({label: len(chain.rows) for label, chain in labelled.items()})
    check_size(sum(chain.rows.size for chain in chains))
    values = np.empty((len(chains), *chains[0].rows.shape))
    for out, columns, chain in zip(values, places, chains, strict=True):
        out[:, columns] = chain.rows
    return with_stats(from_columns(chains[0].names, values))


def _chains(node: Node) -> list[Chain]:
    """None if the object is something else."""
    if reader := next((READERS[name] for name in node.classes if name in READERS), None):
        return reader(node)
    if node.is_numeric:
        return _matrix(node) or _array(node)
    if found := _chains(node["samples"]) if node["samples"].kind else []:  # NIMBLE and jagsUI
        more = _chains(node["samples2"])
        return [a.beside(b) for a, b in zip(found, more, strict=True)] if more else found
    each = [_matrix(item) for item in node.items]
    return [chain for one in each for chain in one] if all(each) else []


def _labels(node: Node) -> list[list[str]]:
    return [axis.strings for axis in node.attribute("dimnames").items]


def _matrix(node: Node) -> list[Chain]:
    """Named rows mark a summary, and another class may lay its chains out in another way."""
    labels = _labels(node)
    if len(labels) != 2 or not set(node.classes) <= {"mcmc", "matrix", "array"}:
        return []
    counted = all(row[:1].isdigit() and row[-1].isdigit() for row in labels[0])
    found = node.is_numeric and labels[1] and counted
    return _unstacked(Chain(labels[1], node.numbers)) if found else []


def _array(node: Node) -> list[Chain]:
    """Iterations by chains by variables."""
    labels = _labels(node)
    if len(labels) != 3 or not labels[2] or node.numbers.shape[1] > len(node.numbers):
        return []
    return [Chain(labels[2], rows) for rows in node.numbers.swapaxes(0, 1)]


def _columns(node: Node) -> Chain:
    return Chain(
        [name for name, _ in node.members], np.column_stack([c.numbers for c in node.items])
    )


def _unstacked(table: Chain) -> list[Chain]:
    """By its column of chains, if it has one, and in the order of its iterations."""
    name = next((name for name in CHAIN_COLUMNS if name in table.names), None)
    if name is None:
        return [table]
    counters = [n for n in COUNTERS[: 2 if name == ".chain" else None] if n in table.names]
    chain, *order = table.rows[:, [table.names.index(each) for each in (name, *counters)]].T
    kept = [at for at, each in enumerate(table.names) if each not in (name, *counters)]
    keys = np.column_stack([chain, *order[:1]])
    if counters and len(np.unique(keys, axis=0)) < len(keys):
        raise InputError(
            "The table should have one row for each draw, and a column for each variable."
        )
    rows = np.lexsort(keys.T[::-1])
    names = [table.names[at] for at in kept]
    return [
        Chain(names, table.rows[np.ix_(rows[chain[rows] == c], kept)]) for c in np.unique(chain)
    ]


def _split(table: Chain, count: Node) -> list[Chain]:
    """Chains that follow one another."""
    return [Chain(table.names, rows) for rows in np.split(table.rows, int(count.numbers[0]))]


def _data_frame(node: Node) -> list[Chain]:
    stacked = any(name in CHAIN_COLUMNS for name, _ in node.members)
    return _unstacked(_columns(node)) if stacked and all(c.is_numeric for c in node.items) else []


def _rvars(node: Node) -> list[Chain]:
    def cells() -> Iterator[tuple[str, Array]]:
        for name, variable in node.members:
            draws = variable.attribute("draws").numbers
            for index in np.ndindex(draws.shape[1:]):
                yield element_name(name, () if draws.shape[1:] == (1,) else index), draws[:, *index]

    names, columns = zip(*cells(), strict=True)
    return _split(Chain(list(names), np.column_stack(columns)), node.items[0].attribute("nchains"))


def _stanfit(node: Node) -> list[Chain]:
    sim, settings = node.attribute("sim"), node.attribute("stan_args").items
    if not sim["samples"].items:
        raise InputError("Stan's sampling failed or never ran, so this fit holds no draws.")
    if any(each["method"].strings not in ([], ["sampling"]) for each in settings):
        raise InputError(NOT_MCMC)
    chains = []
    for samples, warmup in zip(sim["samples"].items, sim["warmup2"].numbers, strict=True):
        chain = Chain(sim["fnames_oi"].strings, _columns(samples).rows)
        if (stats := samples.attribute("sampler_params")).items:
            chain = chain.beside(_columns(stats))
        chains.append(Chain(chain.names, chain.rows[int(warmup) :]))
    return chains


def _cmdstanr(node: Node) -> list[Chain]:
    private = node[".__enclos_env__"]["private"]
    if "CmdStanMCMC" not in node.classes:
        raise InputError(NOT_MCMC)
    if not (draws := _chains(private["draws_"])):
        raise InputError(
            "cmdstanr had not read the draws when this was saved. Save it with fit$save_object()."
        )
    stats = _chains(private["sampler_diagnostics_"])
    return [a.beside(b) for a, b in zip(draws, stats, strict=True)] if stats else draws


READERS: dict[str, Callable[[Node], list[Chain]]] = {
    "stanfit": _stanfit,
    "brmsfit": lambda node: _stanfit(node["fit"]),
    "stanreg": lambda node: _stanfit(node["stanfit"]),
    "CmdStanFit": _cmdstanr,
    "rjags": lambda node: _chains(node["BUGSoutput"]),  # R2jags
    "bugs": lambda node: _array(node["sims.array"]),
    "runjags": lambda node: _chains(node["mcmc"]),
    "draws_array": _array,
    "draws_list": lambda node: list(map(_columns, node.items)),
    "draws_matrix": lambda m: _split(Chain(_labels(m)[1], m.numbers), m.attribute("nchains")),
    "draws_rvars": _rvars,
    "data.frame": _data_frame,
}
