"""BUGS programs, run in JAGS's own library."""

from harness.engines.protocol import BUGS_SUFFIXES, COMPILER_PACKAGES, Engine

ENGINE = Engine(
    "jags",
    f"{__name__}.model",
    cost=5,
    options=("glm",),
    packages=("jags 4.3.2.*", *COMPILER_PACKAGES),
    compiles=True,
    imputes=True,
    marks=((BUGS_SUFFIXES, r"(?s)\A[^\"']*\bmodel\s*;?\s*\{.*~"), (BUGS_SUFFIXES[:4], "")),
)
