"""Samplers written in plain R."""

from harness.engines.protocol import R_PACKAGES, Engine

ENGINE = Engine(
    "r",
    f"{__name__}.model",
    cost=10,
    options=None,
    packages=R_PACKAGES,
    embeds_r=True,
    marks=(((".r",), r"(?m)^sample\s*(<-|=)\s*function"),),
)
