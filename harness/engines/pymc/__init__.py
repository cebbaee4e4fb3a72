"""PyMC models, sampled with nutpie or with PyMC's own samplers."""

from harness.engines.protocol import Engine

ENGINE = Engine(
    "pymc",
    f"{__name__}.model",
    cost=9,
    options=("sampler", "target_accept", "max_treedepth", "low_rank"),
    compiles=True,
    imputes=True,
    counts_from=0,
    marks=(((".py",), r"(?m)^def make_model\("),),
)
