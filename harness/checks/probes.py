"""Quantities made of several scalars' scores, and the search for those most worth testing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.core.draws import Array
from harness.core.features import SCORES
from harness.core.layout import Layout

MAX_LINKED = 12  # scalars among which every pair is tested, on all the draws
MAX_SEARCHED = 10_000  # scalars
SEARCHED_DRAWS = 2000
PAIRS_KEPT = 3
BLOCK = 512  # scalars

Pair = tuple[str, str]


@dataclass(frozen=True)
class Probe:
    """A weighted sum of scores (location), of their squares (spread), or squared (dependence)."""

    aspect: str
    scalars: tuple[int, ...]
    weights: tuple[float, ...]
    searched: bool = False  # so it may be tested only on the draws that the search did not see

    def series(self, codes: Array) -> Array:
        codes = halves(codes)[1] if self.searched else codes
        table = SCORES**2 if self.aspect == "spread" else SCORES
        scalars, weights = np.array(self.scalars), np.array(self.weights)
        blocks = (np.s_[start : start + 64] for start in range(0, len(scalars), 64))
        total = sum(np.tensordot(weights[at], table[codes[scalars[at]]], 1) for at in blocks)
        return np.asarray(total**2 if self.aspect == "dependence" else total)


def halves(codes: Array) -> list[Array]:
    """To search in and to test on: by chains, or by draws if there is one chain."""
    axis = 1 if codes.shape[1] > 1 else 2
    return np.split(codes, [codes.shape[axis] // 2], axis=axis)


def linking(first: int, second: int, *, searched: bool = False) -> list[Probe]:
    """The squared difference and sum of two scores, which average 2 - 2r and 2 + 2r."""
    return [Probe("dependence", (first, second), (1, sign), searched) for sign in (-1, 1)]


def fixed_probes(layout: Layout, among: Array) -> Iterator[Probe]:
    """Chosen without a look at the draws: a few pairs, and each variable's elements together."""
    for pair in combinations(layout.in_turn(among, MAX_LINKED).tolist(), 2):
        yield from linking(*pair)
    groups = [members[among[members]] for members in layout.members.values()]
    for group in dict.fromkeys(tuple(each.tolist()) for each in (*groups, np.flatnonzero(among))):
        if len(group) > 2:
            weights = (len(group) ** -0.5,) * len(group)
            yield Probe("location", group, weights)
            yield Probe("spread", group, weights)
            yield Probe("dependence", group, weights)


def searched_probes(
    layout: Layout,
    codes: Mapping[str, Array],
    sizes: Mapping[str, Array],
    among: Mapping[Pair, Array],
) -> dict[Pair, list[Probe]]:
    """Where the first halves of each pair of fits differ most. `sizes` are effective ones."""
    scalars = layout.in_turn(np.any(list(among.values()), axis=0), MAX_SEARCHED)
    scores = {name: _scores(codes[name], scalars) for name in {n for pair in among for n in pair}}
    means = {
        n: (s.mean(axis=1), np.einsum("ij,ij->i", s, s) / s.shape[1]) for n, s in scores.items()
    }
    precision = {
        (a, b): among[a, b][scalars] / (1 / sizes[a] + 1 / sizes[b])[scalars] for a, b in among
    }
    found: dict[Pair, list[Probe]] = {pair: [] for pair in among}
    for a, b in among:
        shared = np.flatnonzero(precision[a, b])
        for aspect, ours, theirs in zip(("location", "spread"), means[a], means[b], strict=True):
            weights = ((ours - theirs) * precision[a, b])[shared]
            if len(shared) > 2 and weights.any():
                unit = tuple((weights / np.linalg.norm(weights)).tolist())
                found[a, b].append(
                    Probe(aspect, tuple(scalars[shared].tolist()), unit, searched=True)
                )
    if len(scalars) > MAX_LINKED:
        for pair, cells in _widest_gaps(scores, precision).items():
            found[pair] += [
                p for cell in cells for p in linking(*scalars[list(cell)].tolist(), searched=True)
            ]
    return found


def _scores(codes: Array, scalars: Array) -> Array:
    first = halves(codes)[0]
    step = -(-first[0].size // SEARCHED_DRAWS)
    return np.asarray(
        SCORES.astype(np.float32)[first[scalars, :, ::step].reshape(len(scalars), -1)]
    )


def _widest_gaps(
    scores: dict[str, Array], precision: Mapping[Pair, Array]
) -> dict[Pair, list[tuple[int, int]]]:
    """The cells in which two correlation matrices are furthest apart, for their noise."""
    for each in scores.values():
        each -= each.mean(axis=1, keepdims=True)
        each /= np.fmax(np.linalg.norm(each, axis=1, keepdims=True), 1e-3)
    best: dict[Pair, list[tuple[float, int, int]]] = {pair: [] for pair in precision}
    for start in range(0, len(next(iter(scores.values()))), BLOCK):
        rows = np.s_[start : start + BLOCK]
        # Fisher's transformation evens out the noise, which shrinks as a correlation nears 1.
        fisher = {
            name: np.arctanh(0.99 * each[rows] @ each[start:].T) for name, each in scores.items()
        }
        for (a, b), weights in precision.items():
            root = np.sqrt(weights, dtype=np.float32)
            # A product forgets as fast as its faster factor, but two sticky ones stay noisy.
            gaps = np.abs(fisher[a] - fisher[b]) * np.maximum(root[rows, None], root[start:])
            gaps[root[rows] == 0] = gaps[:, root[start:] == 0] = 0
            gaps[np.tril_indices(len(gaps))] = 0
            columns = gaps.argmax(axis=1)
            tops = gaps[np.arange(len(gaps)), columns]
            best[a, b] += [
                (tops[r], start + r, start + columns[r])
                for r in np.argsort(-tops)[:PAIRS_KEPT]
                if tops[r]
            ]
    return {
        pair: [cell[1:] for cell in sorted(cells)[-PAIRS_KEPT:]] for pair, cells in best.items()
    }
