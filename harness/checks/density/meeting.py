"""Compare every pair of one model's densities, each of which is a guest of this task."""

import traceback
from itertools import combinations
from pathlib import Path

import numpy as np

from harness.checks.density.pair import Pairing
from harness.checks.density.request import DensityRequest
from harness.checks.density.side import Broken, Side
from harness.checks.density.survey import centres
from harness.core.errors import FitError, describe, joined
from harness.engines.serving import Served
from harness.runs.records import Densities, DensityPair
from harness.tasks.task import Workspace

MAX_DROPPED = 10  # scalars, which may have to be integrated out


def compare_all(request: DensityRequest, workspace: Workspace) -> Densities:
    found, sides = Densities(absent=list(request.without)), {}
    for name, guest in workspace.guests.items():
        try:
            found.rewrites[name] = guest.call(Served.rewrites)
            if outline := guest.call(Served.outline):
                side = Side(name, guest, outline, request.draws.get(name))
                with np.errstate(all="ignore"):
                    centres(side)
                sides[name] = side
            else:
                found.absent.append(name)
        except FitError as error:
            found.unloaded[name] = str(error)
        except Broken as error:
            found.broken[name] = str(error)
    workspace.progress("comparing log densities")
    # Those that match one side in full match each other, so the surest sides go first.
    order = sorted(sides, key=lambda name: not sides[name].outline.knows_support)
    pairs: dict[frozenset[str], DensityPair] = {}
    for first, second in combinations(order, 2):
        links = ([pairs.get(frozenset([hub, name])) for name in (first, second)] for hub in order)
        proven = next((both for both in links if all(map(_is_full_match, both))), None)
        if proven:
            gap = sum(each.gap or 0 for each in proven if each)
            pair = DensityPair(first=first, second=second, result="match", gap=gap)
        else:
            pair = _compare(sides[first], sides[second], request, found)
        pairs[frozenset([first, second])] = pair
    found.pairs = [pairs[frozenset(names)] for names in combinations(sides, 2)]
    return found


def _is_full_match(pair: DensityPair | None) -> bool:
    return pair is not None and pair.result == "match" and not pair.unproven


def _two_meanings(first: Side, second: Side, pair: DensityPair, variables: list[str]) -> str:
    """A hint, if the densities match without the variables at fault."""
    suspects = [name for name in pair.variables if name in variables]
    for dropped in [suspects, *([name] for name in suspects[:3] if len(suspects) > 1)]:
        rest = [name for name in variables if name not in dropped]
        cheap = pair.kind == "formula" or sum(map(first.width, dropped)) <= MAX_DROPPED
        if (
            dropped
            and rest
            and cheap
            and Pairing(first, second, rest, []).compare().result == "match"
        ):
            options = " ".join(f"--variable {name}" for name in rest[:5]) + " ..." * (len(rest) > 5)
            return (
                f"The name {joined(dropped)} may mean two things, as the rest match without it. "
                f"If so, choose the variables: {options}."
            )
    return ""


def _compare(first: Side, second: Side, request: DensityRequest, found: Densities) -> DensityPair:
    try:
        with np.errstate(all="ignore"):
            pair = Pairing(first, second, request.variables, request.exchangeable).compare()
            if request.inferred and pair.result == "mismatch" and not pair.hint:
                pair.hint = _two_meanings(first, second, pair, request.variables)
            return pair
    except Broken as error:
        found.broken.setdefault(error.side, str(error))
        detail = f"The log density of {error.side} could not be checked. {error}"
    except Exception as error:  # a fault of ours costs only this pair its result
        traceback.print_exc()
        detail = f"The comparison of log densities broke: {describe(error, Path.cwd())}"
    return DensityPair(first=first.name, second=second.name, result="undecided", detail=detail)
