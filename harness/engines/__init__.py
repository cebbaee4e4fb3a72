"""One module for each engine, each with a class `Engine` that follows `protocol.Engine`."""

from harness.execute.task import Runtime

RUNTIMES = {
    "python": Runtime("harness.engines.python"),
    "pymc": Runtime("harness.engines.pymc"),
    "stan": Runtime("harness.engines.stan", toolchain=True),
    "nimble": Runtime("harness.engines.nimble", toolchain=True, embeds_r=True),
    "r": Runtime("harness.engines.r", toolchain=True, embeds_r=True),
    "draws": Runtime("harness.readers.draws"),  # stored draws: read, not sampled
}
