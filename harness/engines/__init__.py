"""The engines. Each is a folder whose `ENGINE` declares it, and a line here."""

from harness.engines import nimble, pymc, python, r, stan, stored
from harness.tasks.task import Runtime

ENGINES = {
    each.name: each
    for each in (
        python.ENGINE,
        pymc.ENGINE,
        stan.ENGINE,
        nimble.ENGINE,
        r.ENGINE,
        stored.ENGINE,
    )
}

# One toolchain serves all, so that they share a compiler.
TOOLCHAIN = tuple(sorted({package for each in ENGINES.values() for package in each.packages}))


def runtime_of(name: str, r_packages: tuple[str, ...] = ()) -> Runtime:
    engine = ENGINES[name]
    extra = sorted(f"r-{package.lower()}" for package in r_packages) if engine.embeds_r else []
    return Runtime(engine.module, (*TOOLCHAIN, *extra) if engine.packages else (), engine.embeds_r)
