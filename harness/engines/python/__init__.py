"""Samplers written in Python with NumPy and SciPy."""

from harness.engines.protocol import Engine

ENGINE = Engine(
    "python",
    f"{__name__}.model",
    cost=1,
    options=None,
    counts_from=0,
    marks=(((".py",), r"(?m)^def sample\(\s*data\b"),),
)
