"""NumPyro models, sampled with NUTS in 64 bits."""

from harness.engines.protocol import Engine

ENGINE = Engine(
    "numpyro",
    f"{__name__}.model",
    cost=12,
    options=("target_accept", "max_treedepth", "dense_mass"),
    compiles=True,
    counts_from=0,
    extra=("numpyro", "funsor"),
    marks=(((".py",), r"(?ms)numpyro.*^def model\("),),
)
