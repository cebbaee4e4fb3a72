"""Compare every pair of one model's densities, each of which is a guest of this task."""

import traceback
from itertools import combinations
from pathlib import Path

import numpy as np

from harness.checks.density.pair import Pairing
from harness.checks.density.request import DensityRequest
from harness.checks.density.side import Broken, Side
from harness.checks.density.survey import centres
from harness.core.errors import FitError, describe
from harness.engines.serving import Served
from harness.runs.records import Densities, DensityPair
from harness.tasks.task import Workspace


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


def _compare(first: Side, second: Side, request: DensityRequest, found: Densities) -> DensityPair:
    try:
        with np.errstate(all="ignore"):
            return Pairing(first, second, request.variables, request.exchangeable).compare()
    except Broken as error:
        found.broken.setdefault(error.side, str(error))
        detail = f"The log density of {error.side} could not be checked. {error}"
    except Exception as error:  # a fault of ours costs only this pair its result
        traceback.print_exc()
        detail = f"The comparison of log densities broke: {describe(error, Path.cwd())}"
    return DensityPair(first=first.name, second=second.name, result="undecided", detail=detail)
