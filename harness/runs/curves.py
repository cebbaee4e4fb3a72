"""What the standard figures show of a few scalars, small enough to store and draw again."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

CURVES = "curves.json"
BAND_ERRORS = 3

# For shares and heights. A scalar's own values keep every digit, since its spread may be tiny.
Heights = Annotated[list[float], BeforeValidator(lambda xs: [float(f"{x:.4g}") for x in xs])]


class Density(BaseModel):
    discrete: bool
    grid: list[float]
    heights: dict[str, Heights]  # of the fits within the window


class Ecdf(BaseModel):
    """Each fit's ECDF minus that of `against`, at the cuts below which it has `shares`."""

    against: str
    shares: Heights
    differences: dict[str, Heights]
    band: Heights  # for the least precise fit that is trusted


class Trace(BaseModel):
    low: float
    high: float
    chains: list[Heights]  # thinned, from 0 at `low` to 1 at `high`


class ScalarCurves(BaseModel):
    label: str
    window: tuple[float, float]
    density: Density
    ecdf: Ecdf | None
    traces: dict[str, Trace]
    autocorrelations: dict[str, Heights]


class Curves(BaseModel):
    scalars: dict[str, ScalarCurves] = {}
