"""NIMBLE models, from `nimbleCode` or a BUGS file."""

from harness.engines.protocol import COMPILER_PACKAGES, R_PACKAGES, Engine

ENGINE = Engine(
    "nimble",
    f"{__name__}.model",
    cost=20,
    options=("waic", "default_samplers"),
    packages=(
        *("r-nimble 1.4.1.*", "r-codetools 0.2.*", "ccache 4.*"),
        *R_PACKAGES,
        *COMPILER_PACKAGES,
    ),
    embeds_r=True,
    compiles=True,
    imputes=True,
)
