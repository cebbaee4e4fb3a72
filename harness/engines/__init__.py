"""The engines. Each is a folder whose `ENGINE` declares it, and a line here."""

from harness.engines import jags, nimble, numpyro, pymc, python, r, stan, stored
from harness.tasks.task import Runtime

ENGINES = {
    each.name: each
    for each in (
        python.ENGINE,
        pymc.ENGINE,
        numpyro.ENGINE,
        stan.ENGINE,
        nimble.ENGINE,
        jags.ENGINE,
        r.ENGINE,
        stored.ENGINE,
    )
}

# What a prefix needs to serve every engine. Ours serve one each, and share their files.
TOOLCHAIN = tuple(sorted({package for each in ENGINES.values() for package in each.packages}))


def runtime_of(name: str, r_packages: tuple[str, ...] = ()) -> Runtime:
    engine = ENGINES[name]
    extra = sorted(f"r-{package.lower()}" for package in r_packages) if engine.embeds_r else []
    return Runtime(engine.module, (*engine.packages, *extra), engine.embeds_r, engine.extra)
