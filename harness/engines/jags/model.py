import time
from contextlib import closing

import numpy as np

from harness.core.draws import Draws
from harness.core.transforms import Packing
from harness.engines.jags.density import JagsDensity
from harness.engines.jags.dialect import ForJags
from harness.engines.jags.graph import Command, Graph, build_server, write_data
from harness.engines.protocol import Density, Implementation, Lengths, Program, Sample, new_seed
from harness.tasks.task import Workspace


class JagsModel(Implementation):
    def __init__(self, program: Program, workspace: Workspace) -> None:
        super().__init__(program, workspace)
        bugs = ForJags(program).translate()
        self.rewrites = bugs.rewrites
        (workspace.scratch / "model.bug").write_text(bugs.text, encoding="utf-8")
        write_data(workspace.scratch / "data", bugs.data)
        self._executable = build_server(workspace.builds)
        graph = self._compiled()
        self.versions = {"jags": graph.version}
        program.require_outputs(list(graph.packing.shapes))
        self._density = JagsDensity(graph, bugs, program, np.random.default_rng(0))

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        free = self._density.parameters
        names = list(dict.fromkeys(self.program.outputs + free))
        chains, warmup_seconds = [], 0.0
        for _ in range(lengths.chains):
            with closing(self._compiled()) as graph:
                graph.ask(
                    Command.TERMS, self._density.chain_start(rng)[None], len(graph.stochastic)
                )
                started, wanted = time.perf_counter(), (n in names for n in graph.packing.shapes)
                graph.ask(Command.BEGIN, np.array([[new_seed(rng), lengths.warmup, *wanted]]), 0)
                samplers = dict.fromkeys(name.partition("::")[2] for name in graph.words())
                warmup_seconds += time.perf_counter() - started
                steps = np.full((lengths.draws, 1), lengths.thin)
                chains.append(graph.ask(Command.DRAW, steps, graph.watch(names)))
        rows = Packing({name: self._density.shapes[name] for name in names}).unpack(
            np.vstack(chains)
        )
        values = {
            n: a.reshape(lengths.chains, lengths.draws, *a.shape[1:]) for n, a in rows.items()
        }
        sampler = " + ".join(samplers) or "forward sampling"
        return Sample(Draws(values), f"{sampler} (JAGS)", free, warmup_seconds)

    def density(self, rng: np.random.Generator) -> Density | None:
        return self._density if self._density.parameters else None

    def _compiled(self) -> Graph:
        modules = ["basemod", "bugs", *["glm"] * bool(self.program.options.get("glm"))]
        return Graph(self._executable, self.program.file, self.workspace.scratch, modules)
