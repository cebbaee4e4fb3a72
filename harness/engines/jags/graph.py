"""A model that JAGS has compiled, in the process that `server.cpp` runs."""

import os
import re
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path

import numpy as np
from filelock import FileLock

from harness.core.draws import Array, Values
from harness.core.errors import FitError
from harness.core.folders import file_digest
from harness.core.transforms import Packing
from harness.engines.server import Server, call

SOURCE = Path(__file__).with_name("server.cpp")


class Command(IntEnum):
    START, TERMS, WATCH, VALUES, BEGIN, DRAW = range(6)


def build_server(builds: Path) -> Path:
    prefix, built = os.environ["CONDA_PREFIX"], builds / f"jags-{file_digest(SOURCE)}"
    with FileLock(built.with_suffix(".lock")):
        if not built.exists():
            flags = f"-std=c++17 -O1 -w -I{prefix}/include/JAGS -L{prefix}/lib -ljags -ldl"
            partial = built.with_suffix(".partial")
            linking = [*flags.split(), f"-Wl,-rpath,{prefix}/lib", "-o", str(partial)]
            call([os.environ["CXX"], str(SOURCE), *linking])
            partial.replace(built)
    return built


def write_data(path: Path, data: Values) -> None:
    with path.open("wb") as file:
        for name, value in data.items():
            if value.size:
                shape = value.shape or (1,)
                file.write(f"{name} {len(shape)} {' '.join(map(str, shape))}\n".encode())
                file.write(value.astype(float).tobytes("F"))


class Graph(Server):
    """Nodes are numbered with parents first. A point is the free nodes' values, end to end."""

    def __init__(self, executable: Path, file: str, folder: Path, modules: Iterable[str]) -> None:
        self._file = file
        library = Path(os.environ["CONDA_PREFIX"], "lib", "JAGS", "modules-4")
        paths = (library / f"{name}.so" for name in modules)
        super().__init__(executable, folder / "model.bug", folder / "data", *paths)
        self.version, nodes, variables = self.words()
        described = [self.words() for _ in range(int(nodes))]
        self.distributions = np.array([words[0] for words in described])
        facts = np.array([words[1:4] for words in described], int).T
        self.fixed, self.discrete, self.lengths = facts[0] > 0, facts[1] > 0, facts[2]
        self.parents = [list(map(int, words[4:])) for words in described]
        self.stochastic = np.flatnonzero(self.distributions != "-")
        self.free = self.stochastic[~self.fixed[self.stochastic]]
        shapes, cells = {}, []
        for _ in range(int(variables)):
            name, *sizes = self.words()
            shapes[name] = tuple(map(int, sizes))
            cells.append(np.array(self.words(), int).reshape(-1, 2))
        self.cell_nodes, self.cell_offsets = np.vstack(cells).T  # -1 where there is no node
        self.packing = Packing(shapes)
        self.names = self.packing.names  # of each cell's variable
        self._watched: list[str] = []

    def cells_of(self, names: Iterable[str]) -> Array:
        return np.concatenate([[], *(np.flatnonzero(self.names == n) for n in names)]).astype(int)

    def watch(self, names: list[str]) -> int:
        """Choose what VALUES and DRAW answer with, and return its width."""
        if names != self._watched:
            self._watched, self._cells = names, self.cells_of(names)
            self.ask(Command.WATCH, self._cells[None], 0)
        return len(self._cells)

    def failure(self) -> FitError:
        said = " ".join(str(super().failure()).split())
        said = re.sub(r"^(RUNTIME ERROR|Error parsing model file): ", "", said)
        said, lines = re.subn(r"^Compilation error on line (\d+)\.", r", line \1:", said)
        return FitError(f"{self._file}{said}" if lines else f"{self._file}: {said}")
