"""What every engine offers. All names here are the implementation's own."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from harness.draws import Array, Draws
from harness.errors import FitError, suggest
from harness.execute.task import Workspace

Point = dict[str, Array]  # a value for each free parameter, on its natural scale

# Starting points for the density check lie this near the middle of the unconstrained space, where
# no implementation loses precision. Any analytic difference between densities still shows there.
NEARBY = 0.2


@dataclass(frozen=True)
class Program:
    """An implementation with its data."""

    engine: str
    file: str
    data: dict[str, Array]
    outputs: list[str]  # the variables wanted from it
    options: dict[str, Any] = field(default_factory=dict)
    inits: dict[str, Array] = field(default_factory=dict)

    def require_outputs(self, available: list[str]) -> None:
        for name in self.outputs:
            if name not in available:
                raise FitError(
                    f"The manifest asks for '{name}', but {self.file} has no such variable. "
                    f"{suggest(name, available)} If it goes by another name there, use 'rename'."
                )

    def require_options(self, *known: str) -> None:
        for name in self.options:
            if name not in known:
                raise FitError(f"{self.engine} has no option '{name}'. {suggest(name, known)}")


@dataclass(frozen=True)
class Lengths:
    """Each chain runs `warmup + draws * thin` iterations and keeps `draws` of them."""

    chains: int
    warmup: int
    draws: int
    thin: int

    @property
    def iterations(self) -> int:
        """After warm-up, over all chains."""
        return self.chains * self.draws * self.thin


@dataclass(frozen=True)
class Sample:
    draws: Draws  # at least the outputs and the free parameters
    sampler: str
    warmup_seconds: float | None  # None if a handwritten sampler does not say when warm-up ends
    divergences: int | None = None  # over all iterations after warm-up, kept or not
    waic: float | None = None


class Engine(Protocol):
    versions: dict[str, str]

    def __init__(self, program: Program, workspace: Workspace) -> None:
        """Load the model, doing no more than the log density needs."""

    def compile(self) -> None:
        """Do the rest of what sampling needs, once."""

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample: ...

    def starting_point(self, rng: np.random.Generator) -> Point:
        """A point of moderate values, found without running the chains."""

    def parameters(self, point: Point) -> list[str]:
        """The free parameters among a draw's variables; none if there is no log density."""

    def log_density(self, point: Point) -> float:
        """Up to a constant and with no Jacobian; not finite outside the support."""


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31 - 1))
