"""Data for the documented models.

`file` is the user's own table, from `--data`. `folder` holds the book's files, if they have been
fetched. With neither, the book's models use the simulated files, under their own dataset names.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Dataset, InputError, Table, read_table

HERE = Path(__file__).parent
SIMULATED = HERE / "simulated"
YEARS = range(2001, 2011)

# Published figures belong to the book's data alone, which these totals of Y and E identify.
BOOK_TOTALS = {"copd-2010": (22293, 22324), "lung-cancer-wards": (8282, 7250)}


def copd(file: Path | None, folder: Path | None) -> Dataset:
    if file:
        table = read_table(file)
        values = _columns(
            table,
            Y=_first(table, table.counts, "Y", "Y2010"),
            E=_first(table, table.positives, "E", "E2010"),
        )
        return Dataset(file.stem, values, _areas(table))
    source = (folder or SIMULATED) / "copd"
    observed = read_table(source / "copdmortalityobserved.csv")
    expected = read_table(source / "copdmortalityexpected.csv")
    rows = observed.matching(expected, "code")
    values = _columns(observed, Y=observed.counts("Y2010"), E=expected.positives("E2010")[rows])
    years = [year for year in YEARS if observed.find(f"Y{year}") and expected.find(f"E{year}")]
    shapefile = source / "englandlocalauthority.shp"
    extras = {
        "codes": observed.keys("code"),
        "observed": {year: observed.numbers(f"Y{year}", missing=True) for year in years},
        "expected": {year: expected.numbers(f"E{year}", missing=True)[rows] for year in years},
        "shapefile": shapefile if shapefile.exists() else None,
    }
    name = _book_name("copd-2010", values) if folder else "copd-simulated"
    return Dataset(name, values, _areas(observed), extras)


def regression(file: Path | None, folder: Path | None) -> Dataset:
    table = read_table(file or (folder or SIMULATED) / "DataExample53.csv")
    values = _columns(
        table,
        Y=_first(table, table.counts, "Y", "lungc65pls"),
        E=_first(table, table.positives, "E", "exp_lungc65pls"),
        X1=_covariate(table, "X1", "k3"),
        X2=_covariate(table, "X2", "k2"),
    )
    default = _book_name("lung-cancer-wards", values) if folder else "wards-simulated"
    return Dataset(file.stem if file else default, values)


def rats(file: Path | None) -> Dataset:
    file = file or HERE / "rat-tumors.csv"
    table = read_table(file)
    return Dataset(
        file.stem, _columns(table, y=table.counts("y", at_most="n"), n=table.counts("n"))
    )


def _first(table: Table, read: Callable[[str], NDArray[Any]], *names: str) -> NDArray[Any]:
    return read(table.find(*names) or names[0])


def _covariate(table: Table, name: str, book_name: str) -> NDArray[Any]:
    """A column called X1 or X2 is used as it is. The book's are standardised, as by R's scale()."""
    if table.find(name) or not table.find(book_name):
        return table.numbers(name)
    raw = table.numbers(book_name)
    if np.ptp(raw) == 0:
        raise InputError(f"{table.path}, column '{book_name}': a constant cannot be standardised.")
    return np.asarray((raw - raw.mean()) / raw.std(ddof=1))


def _columns(table: Table, **columns: NDArray[Any]) -> dict[str, Any]:
    shapes = {name: column.shape for name, column in columns.items()}
    shape = next(iter(shapes.values()))
    if len(shape) != 1 or not shape[0] or len(set(shapes.values())) > 1:
        raise InputError(f"{table.path}: these must be lists of one length, but have {shapes}.")
    return {"N": shape[0], **columns}


def _areas(table: Table) -> dict[str, list[str]]:
    """Names label the areas if no two are the same, and else codes do."""
    codes = table.keys("code") if table.find("code") else []
    names = table.labels("name") if table.find("name") else []
    labels = names if names and len(set(names)) == len(names) else codes
    return {"area": labels} if labels else {}


def _book_name(name: str, values: dict[str, Any]) -> str:
    totals = values["Y"].sum(), round(values["E"].sum())
    return name if totals == BOOK_TOTALS[name] else f"{name}-edited"
