"""One model's stored files, arranged for the page's templates."""

import json
from base64 import b64encode
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from harness.report.gallery import FIGURES, Gallery
from harness.report.palette import Mark, marks_of
from harness.report.scalars import ScalarTable, scalar_table
from harness.report.words import decimals, fixed
from harness.runs.curves import CURVES, Curves
from harness.runs.records import DensityPair, Model, Pair, Published
from harness.verdict.ledger import BASELINE, EXACT

MEDIA = {".svg": "image/svg+xml", ".png": "image/png"}


@dataclass(frozen=True)
class View:
    name: str
    anchor: str
    model: Model
    folder: Path

    @cached_property
    def marks(self) -> dict[str, Mark]:
        return marks_of(self.model)

    @cached_property
    def curves(self) -> Curves:
        path = self.folder / CURVES
        return Curves.model_validate_json(path.read_bytes()) if path.exists() else Curves()

    @cached_property
    def standard(self) -> Gallery:
        return Gallery.load(self.folder, "standard")

    @cached_property
    def declared(self) -> Gallery:
        return Gallery.load(self.folder, "declared")

    @cached_property
    def scalars(self) -> ScalarTable | None:
        stored = all((self.folder / name).exists() for name in ("parameters.csv", "pairs.csv"))
        return scalar_table(self.model, self.folder) if stored and self.model.scalars else None

    @cached_property
    def sources(self) -> dict[str, dict[str, str]]:
        path = self.folder / "sources.json"
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def image(self, file: str) -> str | None:
        path = self.folder / FIGURES / Path(file).name
        if not path.is_file():
            return None
        return f"data:{MEDIA[path.suffix]};base64,{b64encode(path.read_bytes()).decode()}"

    def triangle(
        self, pairs: list[Pair] | list[DensityPair]
    ) -> dict[str, list[Pair | DensityPair | None]]:
        """For each name, its pairs with those before it."""
        found = {frozenset((pair.first, pair.second)): pair for pair in pairs}
        everyone = [*self.model.implementations, EXACT, BASELINE]
        names = [name for name in everyone if any(name in pair for pair in found)]
        return {
            name: [found.get(frozenset((name, other))) for other in names[:row]]
            for row, name in enumerate(names)
        }

    def along(self, scalar: str, value: float | None) -> float | None:
        """Where a value lies on its scalar's axis, in per cent."""
        if value is None or scalar not in self.curves.scalars:
            return None
        low, high = self.curves.scalars[scalar].window
        return round(100 * (value - low) / (high - low), 1) if high > low else 50


def as_published(row: Published) -> str:
    """The reproduced value, with the published one's places if it is precise enough."""
    places = -int(Decimal(row.published).as_tuple().exponent)
    if row.reproduced_by != EXACT:
        places = min(places, decimals(row.allowed) + 1)
    return "none" if row.reproduced is None else fixed(row.reproduced, places)
