"""NIMBLE models, from `nimbleCode` or a BUGS file."""

from harness.engines.protocol import BUGS_SUFFIXES, COMPILER_PACKAGES, R_PACKAGES, Engine

# Words of C++ and R that a BUGS program may have for a variable, and NIMBLE may not.
RESERVED = """auto bool break case catch char class const continue default delete do double else
    enum false float function if int long new next operator private public register repeat return
    short signed static struct switch template this throw true try union void while"""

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
    reserved=frozenset(RESERVED.split()),
    marks=(
        ((".r",), r"nimbleCode\b"),
        (BUGS_SUFFIXES[:-1], r"\b(car\.normal|dcar_\w+|ranked)\(|~.*\b(sd|var|cov) *="),
    ),
)
