"""What the Python and plain R engines share: a user's function that returns one chain."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.draws import Array, Draws
from harness.engines.protocol import Lengths, Point, Program, Sample
from harness.errors import FitError


@dataclass
class Settings:
    """What `sample(data, settings, rng)` is asked for: `draws` draws after `warmup` iterations."""

    warmup: int
    draws: int
    chain: int = 1
    options: dict[str, Any] = field(default_factory=dict)
    inits: dict[str, Array] = field(default_factory=dict)
    warmed_up_at: float | None = None

    def warmed_up(self) -> None:
        """Call this when warm-up ends, to have it timed apart from sampling."""
        self.warmed_up_at = time.time()


class Handwritten(ABC):
    program: Program
    has_density: bool

    @abstractmethod
    def chain(self, settings: Settings, rng: np.random.Generator) -> Any:
        """Call the user's `sample`."""

    @abstractmethod
    def log_density(self, point: Point) -> float: ...

    def compile(self) -> None:  # noqa: B027 (there is nothing to compile)
        pass

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        arrays: dict[str, Array] = {}
        warmups = []
        for chain, chain_rng in enumerate(rng.spawn(lengths.chains)):
            iterations = lengths.draws * lengths.thin
            settings = Settings(
                lengths.warmup, iterations, chain + 1, self.program.options, self.program.inits
            )
            started = time.time()
            for name, draws in self._checked(self.chain(settings, chain_rng), iterations).items():
                if name not in arrays:
                    arrays[name] = np.full(
                        (lengths.chains, lengths.draws, *draws.shape[1:]), np.nan
                    )
                arrays[name][chain] = draws[:: lengths.thin]
            if settings.warmed_up_at:
                warmups.append(settings.warmed_up_at - started)
        stats = {name[:-2]: arrays.pop(name) for name in list(arrays) if name.endswith("__")}
        return Sample(Draws(arrays, stats), "handwritten", sum(warmups) if warmups else None)

    def starting_point(self, rng: np.random.Generator) -> Point:
        """Such a sampler has no separate starting step, so take it through a few iterations."""
        if not self.has_density:
            return {}
        draws = self.sample(Lengths(chains=1, warmup=100, draws=4, thin=1), rng).draws
        return {name: array[0, -1] for name, array in draws.values.items()}

    def parameters(self, point: Point) -> list[str]:
        """The variables that `log_density` uses: it fails or changes when one is blanked out."""
        if not self.has_density:
            return []
        whole = self.log_density(point)

        def is_used(name: str) -> bool:
            try:
                return self.log_density(point | {name: point[name] * np.nan}) != whole
            except Exception:
                return True

        return [name for name in point if is_used(name)]

    def _checked(self, chain: Any, iterations: int) -> dict[str, Array]:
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
