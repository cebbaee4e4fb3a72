from pathlib import Path

import numpy as np

from harness.engines.protocol import Implementation, Lengths, Sample
from harness.formats.draws import read_draws


class StoredDraws(Implementation):
    versions: dict[str, str] = {}  # noqa: RUF012

    def sample(self, lengths: Lengths, rng: np.random.Generator) -> Sample:
        draws = read_draws(Path(self.program.file))
        self.program.require_outputs(list(draws.values))
        return Sample(draws, "stored draws", [], None, draws.divergences)
