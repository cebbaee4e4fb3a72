"""Stan programs, built with CmdStan."""

from harness.engines.protocol import COMPILER_PACKAGES, Engine

ENGINE = Engine(
    "stan",
    f"{__name__}.model",
    cost=30,
    options=("adapt_delta", "max_treedepth", "metric", "step_size"),
    packages=("cmdstan 2.39.0.*", *COMPILER_PACKAGES),
    compiles=True,
    marks=(((".stan",), ""),),
)
