"""How finely a fit's numbers were saved, and which of its variation is only arithmetic."""

from dataclasses import dataclass, replace

import numpy as np

from harness.core.diagnostics import ROUNDING
from harness.core.draws import Array, Draws

FULL = 17  # digits
SINGLE_ULPS = 4.5  # what a few operations in single precision can lose
EVIDENT = 100  # distinct fractions, from which a file's rounding can be read
LOUDEST_NOISE = 1e-4


@dataclass(frozen=True)
class Rounding:
    digits: int = FULL  # significant ones
    places: int | None = None  # after the decimal point
    single: bool = False  # float32

    def cell(self, values: Array) -> tuple[Array, Array]:
        """The ends of the range of numbers that are saved as each of these would be."""
        with np.errstate(all="ignore"):
            step = np.fmax(_digit(values, self.digits), 10.0 ** -(self.places or np.inf))
            centre = np.where(step > 0, np.round(values / step) * step, values)
            nearest = values.astype(np.float32)
            reach = self.single * SINGLE_ULPS * np.abs(np.spacing(nearest)).astype(float)
            centre = np.where(reach > step / 2, nearest, centre)
        reach = np.fmax(reach, step / 2) + 2 * np.abs(np.spacing(values))
        return centre - reach, centre + reach

    def doubt(self, values: Array) -> Array:
        """How far from these saved values the real ones may lie."""
        low, high = self.cell(values)
        # Writers often leave whole numbers whole, and PyTensor folds constants in float32.
        on_grid = self.single | np.isclose((low + high) / 2, values, rtol=ROUNDING, atol=0)
        with np.errstate(all="ignore"):
            folded = (values.astype(np.float32) == values) & (values * 2**10 % 1 != 0)
        relative = np.where(folded, np.finfo(np.float32).eps, ROUNDING)
        return np.asarray(np.maximum(on_grid * (high - low) / 2, relative * np.abs(values)))


def rounding_of(draws: Draws) -> Rounding:
    """The coarsest rounding that leaves a sample of the fit's values unchanged."""
    step = max(1, draws.length * draws.size // 50_000)
    sample = np.concatenate([a[0, ::step].ravel() for a in draws.values.values()], dtype=float)
    sample = np.unique(sample[np.isfinite(sample) & (sample != 0)])
    fractions = sample[sample % 1 != 0]
    # A few short numbers, such as 0.5 and 2, are more likely exact than rounded.
    evident = len(fractions) >= EVIDENT
    values, digits, places = (fractions, 3, 2) if evident else (sample, 6, 5)

    def fits(grid: Array | float) -> bool:
        return np.allclose(np.round(values / grid) * grid, values, rtol=1e-15, atol=0)

    with np.errstate(all="ignore"):
        singles = fractions[:: 1 + len(fractions) // 500]
        as_single = singles.astype(np.float32)
        single = (singles * 2**10 % 1).any() and (
            (as_single == singles).all() or (as_single.astype(str).astype(float) == singles).all()
        )
        return Rounding(
            next((n for n in range(digits, 15) if fits(_digit(values, n))), FULL),
            next((n for n in range(places, 13) if len(fractions) and fits(10.0**-n)), None),
            bool(single),
        )


def denoised(draws: Draws, rounding: Rounding) -> Draws:
    """With each scalar that varies only by rounding, such as a sum to zero, made constant."""
    ranges = {
        name: (array.min(axis=(0, 1)), array.max(axis=(0, 1)))
        for name, array in draws.values.items()
        if array.dtype.kind == "f" and array.size
    }
    sizes = {name: np.fmax(-low, high) for name, (low, high) in ranges.items()}
    largest = max((np.max(s, where=np.isfinite(s), initial=0) for s in sizes.values()), default=0)
    eps = float(np.finfo(np.float32 if rounding.single else float).eps)
    values = dict(draws.values)
    for name, (low, high) in ranges.items():
        array, size = values[name], sizes[name]
        zero = (size > 0) & (size <= min(1000 * eps * largest, LOUDEST_NOISE))
        if zero.any():  # a real quantity, however small, is never exactly 0 and yet varies
            zero &= (array == 0).any(axis=(0, 1)) | (low == high)
        with np.errstate(invalid="ignore"):
            steady = (low < high) & (high - low <= 8 * eps * size) & (size < np.inf)
        if steady.any():  # large whole numbers are exact
            steady &= (array % 1 != 0).any(axis=(0, 1))
        if (zero | steady).any():
            values[name] = np.where(zero, 0, np.where(steady, np.median(array, (0, 1)), array))
    return replace(draws, values=values)


def _digit(values: Array, number: int) -> Array:
    """The place value of each one's `number`-th significant digit."""
    return np.asarray(10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - number))
