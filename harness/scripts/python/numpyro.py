"""A stand-in for the call that starts sampling in NumPyro."""

import inspect
from contextlib import suppress
from typing import Any

import numpyro
from numpyro import handlers
from numpyro.infer import MCMC, SVI, init_to_feasible

from harness.core.folders import digest
from harness.core.source import Place
from harness.engines.port import Generated
from harness.scripts.capture import Capture
from harness.scripts.python.guards import Unavailable
from harness.scripts.python.hooks import Hooks
from harness.scripts.recording import numbers_of

FILE = """import cloudpickle
function, arguments, named = cloudpickle.load(open(ATTACHMENT, "rb"))
def model(): return function(*arguments, **named)
"""
RESULTS = ("get_samples", "get_extra_fields", "print_summary")


def replace_numpyro(hooks: Hooks) -> None:
    def run(mcmc: Any, key: Any, *arguments: Any, **named: Any) -> None:
        for own in "extra_fields", "init_params", "collect_warmup":
            named.pop(own, None)
        lost = hooks.record(lambda place: _capture(hooks, place, mcmc.sampler, arguments, named))
        vars(mcmc).update(dict.fromkeys(RESULTS, lost))

    MCMC.run = MCMC.warmup = run
    SVI.run = hooks.not_run
    numpyro.enable_x64()  # or the script's data would be rounded to 32 bits
    numpyro.enable_x64 = lambda *_, **__: None


def _capture(hooks: Hooks, place: Place, kernel: Any, arguments: Any, named: Any) -> Capture:
    if (model := kernel.model) is None:
        raise Unavailable("Its kernel has a potential, and no model.")
    attachment = hooks.pickled((model, arguments, named))
    generated = Generated(".py", FILE + f"# {digest(attachment)}", attachment, [place])
    options = {"target_accept": getattr(kernel, "_target_accept_prob", 0.8)}
    data = numbers_of(_data_of(model, arguments, named))
    return Capture(place, "numpyro", "", generated, data, options=options, sealed=True)


def _data_of(model: Any, arguments: Any, named: Any) -> dict[str, Any]:
    """What it observes, what it is passed and what it finds around it."""
    found = {}
    with suppress(Exception):  # the engine will say what is wrong with the model
        started = handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_feasible)
        sites = handlers.trace(started).get_trace(*arguments, **named)
        found = {name: site["value"] for name, site in sites.items() if site.get("is_observed")}
    if inspect.isfunction(model):
        around = inspect.getclosurevars(model)
        found |= {**around.globals, **around.nonlocals}
    passed = inspect.signature(model).bind(*arguments, **named).arguments
    return found | {name: value for name, value in passed.items() if value is not None}
