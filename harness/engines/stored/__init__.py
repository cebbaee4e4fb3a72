"""Draws that already exist, in any format that the harness reads."""

from harness.engines.protocol import Engine

ENGINE = Engine(
    "draws",
    f"{__name__}.model",
    cost=0,
    options=None,
    stored=True,
)
