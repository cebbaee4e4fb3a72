"""A model's stored tables, ordered with the worst scalar first."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.report.words import decimals
from harness.runs.records import Model
from harness.runs.tables import load_table
from harness.verdict.ledger import BASELINE, EXACT

MAX_ROWS = 500
GRAVITY = {"agree": 0, "inconclusive": 1, "differ": 2}
PAIR_COLUMNS = ["first", "second", "variable", "scalar", "verdict"]
TEXT_COLUMNS = ["label", "verdict", "first", "second"]
Z_COLUMNS = ["z_location", "z_spread", "z_lower", "z_upper"]


@dataclass(frozen=True)
class ScalarTable:
    sources: list[str]  # the implementations and references that have a column of means
    rows: list[dict[Any, Any]]


def read_pairs(folder: Path) -> pd.DataFrame:
    """With each row's largest |z|. Empty if no two fits could be compared."""
    pairs = load_table(folder / "pairs.csv").reindex(columns=PAIR_COLUMNS + Z_COLUMNS)
    return pairs[PAIR_COLUMNS].assign(z=pairs[Z_COLUMNS].abs().max(axis=1))


def expected_to_differ(model: Model) -> list[str]:
    """Those that do differ as expected, and would hide every other finding."""
    return [n for n, e in model.implementations.items() if e.as_expected and e.verdict == "differ"]


def scalar_table(model: Model, folder: Path) -> ScalarTable:
    parameters, aside = load_table(folder / "parameters.csv"), expected_to_differ(model)
    by_scalar = parameters[~parameters["implementation"].isin(aside)].groupby("scalar", sort=False)
    table = (
        parameters.drop_duplicates("scalar")
        .set_index("scalar")[["label"]]
        .assign(position=lambda frame: range(len(frame)))
        .join(by_scalar.agg(ess=("ess_bulk", "min"), r_hat=("r_hat", "max")))
        .join(_gravest_pairs(read_pairs(folder), aside))
        .sort_values(["gravity", "z"], ascending=False, kind="stable")
        .head(MAX_ROWS)
    )
    table[TEXT_COLUMNS] = table[TEXT_COLUMNS].astype(object).where(table[TEXT_COLUMNS].notna(), "")
    shown = parameters[parameters["scalar"].isin(table.index)]
    means: dict[str, dict[str, Any]] = {scalar: {} for scalar in table.index}
    for each in shown.to_dict("records"):
        means[each["scalar"]][each["implementation"]] = each
    rows = [
        {"scalar": scalar, "means": means[scalar], "places": _places(means[scalar])} | row
        for scalar, row in zip(table.index, table.to_dict("records"), strict=True)
    ]
    return ScalarTable(list(shown["implementation"].unique()), rows)


def _gravest_pairs(pairs: pd.DataFrame, aside: list[str]) -> pd.DataFrame:
    """As in the verdict, a scalar that has a reference needs to agree with that alone."""
    pairs = pairs[~pairs[["first", "second"]].isin(aside).any(axis=1)]
    to_reference = pairs["second"].isin([EXACT, BASELINE])
    covered = pairs["scalar"].isin(pairs["scalar"][to_reference].unique())
    pairs = pairs[to_reference | ~covered | (pairs["verdict"] == "differ")]
    ranked = pairs.assign(gravity=pairs["verdict"].map(GRAVITY)).sort_values(["gravity", "z"])
    return ranked.drop_duplicates("scalar", keep="last").set_index("scalar")


def _places(estimates: dict[str, Any]) -> int:
    errors = sorted(each["mcse"] for each in estimates.values() if 0 < each["mcse"] < float("inf"))
    return decimals(errors[len(errors) // 2] if errors else None)
