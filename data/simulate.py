"""Write stand-ins for the book's data, of the same size and layout: `python data/simulate.py`.

Counts are drawn from the documented models, at about the book's posterior means, over expected
counts shaped like its published summaries.
"""

from pathlib import Path

import numpy as np
import pandas as pd

SEED = 2010
YEARS = range(2001, 2011)


def copd(rng: np.random.Generator, areas: int = 324) -> tuple[pd.DataFrame, pd.DataFrame]:
    codes = [f"S{number:03}" for number in range(1, areas + 1)]
    size = rng.lognormal(np.log(60), 0.5, areas)
    risk = rng.gamma(11.8, 1 / 12.1, areas)
    expected = {year: (size * (1 + 0.005 * (year - 2010))).round(3) for year in YEARS}
    observed = {f"Y{year}": rng.poisson(expected[year] * risk) for year in YEARS}
    return (
        pd.DataFrame({"code": codes, "name": [f"Area {code[1:]}" for code in codes], **observed}),
        pd.DataFrame({"code": codes, **{f"E{year}": expected[year] for year in YEARS}}),
    )


def wards(rng: np.random.Generator, count: int = 393) -> pd.DataFrame:
    expected = rng.gamma(3.5, 18.4 / 3.5, count).round(3)
    k3, k2 = rng.multivariate_normal([0, 0], [[1, 0.75], [0.75, 1]], count).T
    return pd.DataFrame(
        {
            "k2": (45 + 12 * k2).round(1),
            "k3": (35 + 10 * k3).round(1),
            "lungc65pls": rng.poisson(expected * np.exp(0.12 + 0.014 * k3 + 0.078 * k2)),
            "exp_lungc65pls": expected,
        }
    )


def write(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    (folder / "copd").mkdir(parents=True, exist_ok=True)
    observed, expected = copd(rng)
    observed.to_csv(folder / "copd/copdmortalityobserved.csv", index=False)
    expected.to_csv(folder / "copd/copdmortalityexpected.csv", index=False)
    wards(rng).to_csv(folder / "DataExample53.csv", index=False)


if __name__ == "__main__":
    write(Path(__file__).with_name("simulated"))
