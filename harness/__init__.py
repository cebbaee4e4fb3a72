"""Tell whether ports of a Bayesian model are the same model. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api.functions import assert_agree, check, compare, run
    from harness.api.result import Result
    from harness.core.errors import InputError
    from harness.engines.handwritten import Settings
    from harness.formats.data import read_table
    from harness.formats.table import Table
    from harness.project.dataset import Dataset
    from harness.report.declared import Exhibit, FigureContext

__all__ = [
    "Dataset",
    "Exhibit",
    "FigureContext",
    "InputError",
    "Result",
    "Settings",
    "Table",
    "assert_agree",
    "check",
    "compare",
    "read_table",
    "run",
]

_HOMES = {
    "Dataset": "project.dataset",
    "Exhibit": "report.declared",
    "FigureContext": "report.declared",
    "InputError": "core.errors",
    "Result": "api.result",
    "Settings": "engines.handwritten",
    "Table": "formats.table",
    "read_table": "formats.data",
}


def __getattr__(name: str) -> Any:
    """Import on first use: the command line and R's worker need this package, but not these."""
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(f"harness.{_HOMES.get(name, 'api.functions')}"), name)
