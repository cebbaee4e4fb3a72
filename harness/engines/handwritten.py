"""What the Python and plain R engines share: a user's function that returns one chain."""

import re
import time
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.draws import Array, Draws, Values
from harness.core.errors import FitError
from harness.core.source import place_at, read_source
from harness.core.transforms import (
    Bounded,
    Coordinates,
    Covariance,
    Packing,
    Simplex,
    Transform,
    ZeroSum,
)
from harness.engines.protocol import (
    JACOBIAN,
    Density,
    Implementation,
    Lengths,
    Outline,
    Sample,
    Statement,
)
from harness.formats.chains import with_stats

BRIEF = Lengths(chains=1, warmup=100, draws=24, thin=4)  # such a sampler has no other start


@dataclass
class Settings:
    """What `sample(data, settings, rng)` is asked for: `draws` draws after `warmup` iterations."""

    warmup: int
    draws: int
    chain: int = 1
    options: dict[str, Any] = field(default_factory=dict)
    inits: Values = field(default_factory=dict)
    warmed_up_at: float | None = None

    def warmed_up(self) -> None:
        """Call this when warm-up ends, to have it timed apart from sampling."""
        self.warmed_up_at = time.time()


class Handwritten(Implementation):
    has_density: bool

    @abstractmethod
    def chain(self, settings: Settings, rng: np.random.Generator) -> Any:
        """Call the user's `sample`."""

    @abstractmethod
    def log_density(self, point: Values) -> float:
        """Call the user's `log_density`."""

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        arrays: Values = {}
        warmups, divergences = [], []
        for chain, chain_rng in enumerate(rng.spawn(lengths.chains)):
            iterations = lengths.draws * lengths.thin
            settings = Settings(
                lengths.warmup, iterations, chain + 1, self.program.options, self.program.inits
            )
            started = time.time()
            returned = self._checked(self.chain(settings, chain_rng), iterations)
            for name, draws in returned.items():
                if name not in arrays:
                    arrays[name] = np.full(
                        (lengths.chains, lengths.draws, *draws.shape[1:]), np.nan
                    )
                arrays[name][chain] = draws[:: lengths.thin]
            divergences.append(
                with_stats(Draws({n: a[None] for n, a in returned.items()})).divergences
            )
            if settings.warmed_up_at:
                warmups.append(settings.warmed_up_at - started)
        fit = with_stats(Draws(arrays))
        return Sample(
            fit,
            "handwritten",
            list(fit.values) if self.has_density else [],
            sum(warmups) if warmups else None,
            None if None in divergences else sum(filter(None, divergences)),
        )

    def density(self, rng: np.random.Generator) -> Density | None:
        if not self.has_density:
            return None
        draws = self.sample(BRIEF, rng).draws
        return HandwrittenDensity(self, {name: array[0] for name, array in draws.values.items()})

    def _checked(self, chain: Any, iterations: int) -> Values:
        where = f"sample() in {self.program.file}"
        if not isinstance(chain, Mapping) or not chain:
            raise FitError(f"{where} must return arrays by name, not {type(chain).__name__}.")
        arrays = {name: np.asarray(draws) for name, draws in chain.items()}
        for name, array in arrays.items():
            wanted = name in self.program.outputs or name.endswith("__")
            if wanted and array.shape[:1] != (iterations,):
                raise FitError(
                    f"{where} was asked for {iterations:,} draws after warm-up, but '{name}' has "
                    f"shape {array.shape}. Draws go on the first axis, with the burn-in dropped."
                )
        self.program.require_outputs(list(arrays))
        return {name: array for name, array in arrays.items() if array.shape[:1] == (iterations,)}


class HandwrittenDensity(Density):
    """It declares nothing, so its parameters and their constraints are read from some draws."""

    def __init__(self, sampler: Handwritten, draws: Values) -> None:
        self._sampler = sampler
        point = {name: rows[-1] for name, rows in draws.items()}
        used = [name for name in draws if self._uses(point, name)]
        if not used:
            raise FitError("log_density() uses none of the variables that sample() returns.")
        self._packing = Packing({name: draws[name].shape[1:] for name in used})
        flat = self._packing.pack(draws)
        cells = self._packing.unpack(np.arange(flat.shape[1])[None])
        transforms = [t for name in used for t in _transforms(draws[name], cells[name][0])]
        self._coordinates = Coordinates(transforms, flat[0])
        owners = self._packing.names[self._coordinates.cells]
        discrete = np.isin(owners, [name for name in used if not (draws[name] % 1).any()])
        file = sampler.program.file
        lines = read_source(Path(file)).split("\n")
        found = (at for at, text in enumerate(lines, 1) if re.search(r"\blog_density\b", text))
        place = place_at(file, next(found, 1))
        self.outline = Outline(
            self._packing.shapes,
            owners,
            limits=np.where(discrete, [[-np.inf], [np.inf]], np.nan),
            statements=[Statement(place, None)],
            term_statements=np.array([0, JACOBIAN]),
            definitions=dict.fromkeys(draws, place),
            starts=self._coordinates.backward(flat),
            reported={name: rows for name, rows in draws.items() if name not in used},
            knows_support=False,
        )

    def terms(self, points: Array) -> Array:
        flat, jacobian = self._coordinates.forward(points)
        values = self._packing.unpack(flat)
        each = ({name: rows[at] for name, rows in values.items()} for at in range(len(points)))
        return np.column_stack([list(map(self._sampler.log_density, each)), jacobian.sum(axis=1)])

    def values(self, points: Array, names: Collection[str]) -> Values:
        return self._packing.unpack(self._coordinates.forward(points)[0])

    def coordinates(self, parameters: Values) -> Array:
        fixed = self._packing.unpack(
            np.tile(self._coordinates.fixed, (len(next(iter(parameters.values()))), 1))
        )
        return self._coordinates.backward(self._packing.pack(fixed | parameters))

    def _uses(self, point: Values, name: str) -> bool:
        """Whether `log_density` fails or changes without this variable."""
        try:
            whole = self._sampler.log_density(point)
            return self._sampler.log_density({k: v for k, v in point.items() if k != name}) != whole
        except Exception:
            return True


def _transforms(draws: Array, cells: Array) -> Iterator[Transform]:
    """The constraints that every draw of one variable obeys."""
    moving = np.ptp(draws, axis=0) > 0
    if draws.ndim > 1 and draws.shape[-1] > 1 and moving.all() and (draws % 1).any():
        rows, sums = cells.reshape(-1, cells.shape[-1]), draws.sum(axis=-1)
        if np.allclose(sums, 1, rtol=0, atol=1e-10) and (draws > 0).all():
            yield from map(Simplex, rows)
            return
        if (np.abs(sums) < 1e-10 * np.abs(draws).sum(axis=-1)).all():
            yield from map(ZeroSum, rows)
            return
        if cells.shape == cells.shape[-1:] * 2 and np.allclose(draws, draws.mT, 1e-10, 0):
            yield Covariance(cells.ravel())
            return
    yield Bounded(cells[moving] if moving.any() and (draws % 1).any() else cells.ravel())
