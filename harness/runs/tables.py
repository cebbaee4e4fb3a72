"""Tidy CSV tables, in which users' text stays text even in a spreadsheet."""

from pathlib import Path

import pandas as pd

TEXT = ["model", "dataset", "implementation", "sampler", "first", "second"]
TEXT += ["variable", "scalar", "label"]
FORMULA = r"^(?=[=+\-@\t\r'])"


def save_table(table: pd.DataFrame, path: Path) -> None:
    guarded = {c: table[c].astype(str).str.replace(FORMULA, "'", regex=True) for c in _text(table)}
    table.assign(**guarded).to_csv(path, index=False, float_format="%.10g")


def load_table(path: Path) -> pd.DataFrame:
    columns = pd.read_csv(path, nrows=0).columns
    blanks = {column: [""] for column in columns if column not in TEXT}  # a name may be "NA"
    table = pd.read_csv(
        path, dtype=dict.fromkeys(TEXT, str), na_values=blanks, keep_default_na=False
    )
    return table.assign(**{c: table[c].astype(str).str.removeprefix("'") for c in _text(table)})


def _text(table: pd.DataFrame) -> list[str]:
    return [column for column in TEXT if column in table]
