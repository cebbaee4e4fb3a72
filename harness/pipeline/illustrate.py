"""Draw a model's figures while its draws are in memory."""

from pathlib import Path

from harness.draws import Draws
from harness.judge.evidence import Evidence
from harness.pipeline.brief import Brief


def illustrate(
    brief: Brief, fits: dict[str, Draws], evidence: Evidence, key: list[int], folder: Path
) -> None:
    pass
