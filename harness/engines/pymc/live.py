"""A model in the caller's memory, as a model file."""

from pathlib import Path
from typing import Any

import cloudpickle
from pymc.printing import str_for_dist, str_for_potential_or_deterministic

from harness.core.folders import file_name
from harness.core.source import Place

FILE = """import pathlib, cloudpickle
def make_model(data):
    model, model.places = cloudpickle.loads(pathlib.Path(__file__).with_name({!r}).read_bytes())
    return model
"""


def write_model(name: str, model: Any, folder: Path) -> str:
    """It has no lines, so its variables are numbered in their place."""
    places = {}
    for line, (own, variable) in enumerate(model.named_vars.items(), 1):
        show = str_for_dist if variable in model.basic_RVs else str_for_potential_or_deterministic
        places[own] = Place(name, line, own if variable in model.data_vars else show(variable))
    file = folder / f"{file_name(name)}.py"
    file.with_suffix(".bin").write_bytes(cloudpickle.dumps((model, places)))
    file.write_text(FILE.format(file.with_suffix(".bin").name), "utf-8")
    return str(file)
