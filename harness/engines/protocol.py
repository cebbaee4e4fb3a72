"""What an engine declares and offers. All names here are the implementation's own."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np

from harness.core.draws import Array, Draws, Shapes, Values
from harness.core.errors import FitError, suggest
from harness.core.folders import conda_platform
from harness.core.source import Place, Rewrite
from harness.tasks.task import Workspace

# NIMBLE 1.4.1 is built for R 4.4, and rpy2 3.6.7 needs R 4.5.
R_PACKAGES = ("r-base 4.4.*", "r-coda 0.19.*", "rpy2 3.6.*", "python 3.12.*", "numpy 2.*")
COMPILERS = {
    "linux-64": "gxx_linux-64 14.*",
    "linux-aarch64": "gxx_linux-aarch64 14.*",
    "osx-64": "clangxx_osx-64 19.*",
    "osx-arm64": "clangxx_osx-arm64 19.*",
}
COMPILER_PACKAGES = (COMPILERS.get(conda_platform(), "cxx-compiler"), "make 4.*")

BUGS_SUFFIXES = (".bug", ".bugs", ".jags", ".jag", ".txt", ".model", ".mod", ".r")

JACOBIAN = -1  # in place of a statement, for a term that an engine's own transform adds


@dataclass(frozen=True)
class Engine:
    """Quick to import, unlike its module."""

    name: str
    module: str  # whose one subclass of `Implementation` does the work
    cost: float  # seconds for a small fit with nothing built yet
    options: tuple[str, ...] | None = ()  # None takes any
    packages: tuple[str, ...] = ()  # from conda-forge
    extra: tuple[str, ...] = ()  # Python packages, which the extra of the first's name installs
    embeds_r: bool = False
    compiles: bool = False
    counts_from: int = 1  # its arrays' first index
    imputes: bool = False  # takes a blank response for one more unknown
    reserved: frozenset[str] = frozenset()  # names that it runs with an underscore after them
    marks: tuple[
        tuple[tuple[str, ...], str], ...
    ] = ()  # suffixes of its files, and a pattern in them
    stored: bool = False  # its file holds draws, and not code

    @property
    def installed(self) -> bool:
        return all(map(find_spec, self.extra))


@dataclass(frozen=True)
class Program:
    """An implementation's file with its data."""

    engine: str
    file: str
    data: Values
    outputs: list[str]  # the variables wanted from it
    options: dict[str, Any] = field(default_factory=dict)
    inits: Values = field(default_factory=dict)
    # Columns whose header is one of these names in another case. An engine takes one only for a
    # name that the model cannot do without, since a column `U` is no data for a latent `u`.
    lookalikes: Values = field(default_factory=dict)

    def require_outputs(self, available: list[str]) -> None:
        for name in self.outputs:
            if name not in available:
                raise FitError(
                    f"The manifest asks for '{name}', but {self.file} has no such variable. "
                    f"{suggest(name, available)} If it goes by another name there, use 'rename'."
                )

    def inits_for(self, shapes: Mapping[str, tuple[int, ...]]) -> Values:
        """The starting values of these variables, in their shapes. NaN leaves a cell unset."""
        found = {}
        for name in shapes.keys() & self.inits.keys():
            value, shape = self.inits[name], shapes[name]
            if value.size > 1 and value.squeeze().shape != np.empty(shape, bool).squeeze().shape:
                raise FitError(
                    f"inits gives '{name}' the shape {value.shape}, but in {self.file} it has "
                    f"{shape}."
                )
            found[name] = np.resize(value, shape)
        return found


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
    parameters: list[str]  # the variables that the density may need
    warmup_seconds: float | None  # None if a handwritten sampler does not say when warm-up ends
    divergences: int | None = None  # over all iterations after warm-up, kept or not
    waic: float | None = None
    compile_seconds: float = 0  # for an engine that compiles for each length of chain


@dataclass(frozen=True)
class Statement:
    place: Place
    observed: bool | None  # whether it is likelihood or prior, if that can be told


@dataclass(frozen=True)
class Outline:
    """A density's structure. A point is a vector of coordinates, unconstrained where possible."""

    shapes: dict[str, tuple[int, ...]]  # of the variables that a point determines
    owners: Array  # the name of each coordinate's parameter
    limits: Array  # the least and greatest value of each discrete coordinate, and NaN for others
    statements: list[Statement]
    term_statements: Array  # each term's position among them, or `JACOBIAN`
    definitions: dict[str, Place]  # by variable
    starts: Array  # points, best first
    reported: Values = field(default_factory=dict)  # at the starts, variables it cannot work out
    knows_support: bool = True  # false if the density may be finite where the model is not
    natural: bool = True  # whether the statements alone give the density of the parameters
    predictions: list[str] = field(default_factory=list)  # variables that are drawn anew each time
    caveat: str = ""  # why a mismatch would prove nothing


class Density(ABC):
    """Every array has a row for each point."""

    outline: Outline

    @abstractmethod
    def terms(self, points: Array) -> Array:
        """They add up to the log density of the coordinates: -inf outside, and NaN if broken."""

    @abstractmethod
    def values(self, points: Array, names: Collection[str]) -> Values: ...

    @abstractmethod
    def coordinates(self, parameters: Values) -> Array:
        """Not finite outside the declared bounds."""

    def relevant(self, names: Collection[str]) -> tuple[Array, Array]:
        """Masks of the coordinates and terms that remain if only these variables matter.

        An engine with a graph can leave out predictions, which integrate to 1.
        """
        sizes = len(self.outline.owners), len(self.outline.term_statements)
        return np.ones(sizes[0], bool), np.ones(sizes[1], bool)


class Implementation(ABC):
    """A program, loaded in its engine."""

    versions: dict[str, str]

    def __init__(self, program: Program, workspace: Workspace) -> None:
        self.program = program
        self.workspace = workspace
        self.rewrites: list[Rewrite] = []

    def compile(self) -> None:  # noqa: B027 (not every engine compiles)
        """Do what only sampling needs, once."""

    def shapes(self) -> Shapes:
        """Of at least the outputs. Most engines show them soonest by a few iterations."""
        brief = Lengths(chains=1, warmup=100, draws=4, thin=1)
        return self.sample(brief, np.random.default_rng(0)).draws.shapes

    @abstractmethod
    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample: ...

    def density(self, rng: np.random.Generator) -> Density | None:
        return None


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31 - 1))


def jitters(rng: np.random.Generator, size: int) -> Array:
    """Offsets for starting points: near, then nearer, then as far as samplers look."""
    radii = np.repeat([0.2, 0.002, 2], [5, 5, 20])
    return np.asarray(radii[:, None] * rng.uniform(-1, 1, (len(radii), size)))
