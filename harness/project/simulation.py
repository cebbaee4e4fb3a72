"""Scripts that simulate their data. R and Python draw different numbers from one seed."""

from dataclasses import replace

import numpy as np

from harness.core.draws import Values
from harness.core.errors import listing
from harness.project.candidates import Candidate
from harness.project.dataset import Dataset
from harness.project.own_data import OwnData, array_key, differences, without_equals
from harness.runs.records import DataPair
from harness.scripts.capture import Capture


def on_one_simulation(captures: dict[str, Capture]) -> tuple[dict[str, Capture], list[str]]:
    """Give all the scripts one's simulated data, where their arrays correspond. Also a note."""
    simulating = {name: each for name, each in captures.items() if each.simulated}
    if not simulating:
        return captures, []
    giver = max(simulating, key=lambda name: simulating[name].sealed)  # which can take none
    offered = {name: simulating[giver].data[name] for name in simulating[giver].simulated}
    shared, notes = dict(captures), []
    for name, each in simulating.items():
        notes.append(f"{name} simulates its data ({listing(each.simulated, 6)}).")
        taken = {} if each.sealed else _counterparts(each, offered)
        if not all(np.array_equal(each.data[own], value) for own, value in taken.items()):
            shared[name] = replace(each, data=each.data | taken, borrowed=True)
            notes.append(f"It was given that of {giver} instead.")
    return shared, [" ".join(notes)]


def data_pair(pair: dict[str, Candidate], shared: Dataset) -> DataPair | None:
    """None if both have the model's data. That of stored draws is unknown."""
    if not any(each.own_data for each in pair.values()):
        return None
    sides = [
        each.own_data
        or OwnData(each.spec.file, {} if each.request.port.engine.stored else dict(shared.values))
        for each in pair.values()
    ]
    unmatched = without_equals(*(side.values for side in sides))
    simulated = any(
        each.capture and (each.capture.borrowed or own.keys() & each.capture.simulated)
        for each, own in zip(pair.values(), unmatched, strict=True)
    )
    first, second = pair
    return DataPair(
        first=first, second=second, differences=differences(*sides), simulated=simulated
    )


def _counterparts(capture: Capture, offered: Values) -> Values:
    """An offered array of the same shape for each simulated one, or else none at all."""
    twins = {}
    for name in capture.simulated:
        shape = capture.data[name].squeeze().shape
        alike = [n for n, value in offered.items() if value.squeeze().shape == shape]
        named = [n for n in alike if array_key(n) == array_key(name)]
        twins[name] = named or (alike if len(offered) == 1 else [])
    if sorted(map(tuple, twins.values())) != sorted((name,) for name in offered):
        return {}
    return {
        name: offered[twin].reshape(capture.data[name].shape) for name, (twin,) in twins.items()
    }
