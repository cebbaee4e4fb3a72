"""Scripts and documents in R. Only R's worker can import `running`."""

from harness.scripts.capture import ScriptRequest, Transcript
from harness.tasks.task import Workspace

# `engines.R` has stand-ins for these, so they are never installed.
REPLACED = {
    *("rjags", "R2jags", "jagsUI", "runjags", "R2WinBUGS", "R2OpenBUGS", "rstan", "cmdstanr"),
    *("nimbleHMC", "doParallel", "pacman", "rstudioapi"),
}
BUILT_IN = {
    *("base", "stats", "utils", "methods", "graphics", "grDevices", "splines", "compiler", "tools"),
    *("parallel", "grid", "datasets", "stats4", "tcltk", "coda", "nimble"),
}


def run_script(request: ScriptRequest, workspace: Workspace) -> Transcript:
    from harness.scripts.r.running import run

    return run(request, workspace)


def call_loader(request: tuple[str, dict[str, str]], workspace: Workspace) -> dict[str, object]:
    """`request` is `file.R:function`, and the arguments that it may take."""
    from harness.scripts.r.running import load

    return load(*request, workspace)
