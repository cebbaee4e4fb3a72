"""Stand-ins for the calls that start sampling in PyMC, and so in Bambi."""

import ast
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.traversal import ancestors

from harness.core.draws import Values
from harness.core.folders import digest
from harness.core.source import Place
from harness.engines.port import Generated
from harness.scripts.capture import Capture
from harness.scripts.python.guards import Lost, Unavailable
from harness.scripts.python.hooks import Hooks, stand_in, starting_values
from harness.scripts.python.pymc3 import provide_pymc3
from harness.scripts.recording import numbers_of

FILE = """import cloudpickle
def make_model(data): return cloudpickle.load(open(ATTACHMENT, "rb"))
"""
STEPS = ("NUTS", "HamiltonianMC", "Metropolis", "Slice", "DEMetropolisZ", "BinaryGibbsMetropolis")
# Calls that add nothing to a model, so that it is whole even if they cannot run.
HARMLESS = re.compile(
    r"plot|summary|print|display|sample|predict|loo|waic|graphviz|save|^to_|^from_|extend|show|hist"
    r"|compare|find_MAP|log_lik|^fit$|rhat|^ess$|debug|check|^set_[xy]|title|label|legend|figure"
    f"|{'|'.join(STEPS)}",
    re.IGNORECASE,
)


class PymcHooks:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        # As in the PyMC engine: no C, and constants such as 1 / 3 in double precision.
        pytensor.config.cxx, pytensor.config.cast_policy = "", "numpy+floatX"
        hooks.guards.on_loss = self._note_loss
        self._note_places()
        for name in "sample", "sample_smc", "fit":
            setattr(pm, name, self._sample)
        for name in "find_MAP", "init_nuts", *STEPS:
            setattr(pm, name, hooks.not_run)
        for name in {"MutableData", "ConstantData"} - {*dir(pm)}:
            setattr(pm, name, lambda *given, mutable=None, **named: pm.Data(*given, **named))
        nutpie.compile_pymc_model = lambda model, **_: model
        nutpie.sample = lambda model, **named: self._sample(model=model, **named)
        jax = dict.fromkeys(["sample_numpyro_nuts", "sample_blackjax_nuts"], self._sample)
        pm.sampling.jax, pm.sampling_jax = (stand_in(f"pymc.sampling{n}jax", **jax) for n in "._")
        provide_pymc3()

    def take_unfitted(self, namespace: dict[str, Any]) -> None:
        for model in [value for value in namespace.values() if isinstance(value, pm.Model)]:
            first = next(iter(vars(model).get("places", {}).values()), None)
            if first and model.free_RVs:
                self._hooks.record(lambda _, m=model, at=first: self._capture(at, m, {}))  # type: ignore[misc]

    def _sample(self, *_: Any, model: Any = None, **named: Any) -> Lost:
        found: Any = model if isinstance(model, Lost) else pm.modelcontext(model)
        return self._hooks.record(lambda place: self._capture(place, found.root, named))

    def _capture(self, place: Place, model: Any, named: dict[str, Any]) -> Capture:
        if why := vars(model).get("incomplete"):
            raise Unavailable(why)
        attachment = self._hooks.pickled(model)
        nuts = named | (named.get("nuts") or named.get("nuts_kwargs") or {})
        options = {name: nuts[name] for name in ("target_accept", "max_treedepth") if name in nuts}
        return Capture(
            place,
            "pymc",
            generated=generated_pymc(model, attachment, place),
            data=data_of(model, vars(sys.modules["__main__"])),
            inits=starting_values(named.get("initvals", named.get("start"))),
            monitors=list(named.get("var_names") or []),
            options={} if model.discrete_value_vars else options,
            sealed=True,
        )

    def _note_places(self) -> None:
        add: Callable[..., Any] = pm.Model.add_named_variable

        def add_and_note(model: Any, variable: Any, *arguments: Any, **named: Any) -> Any:
            vars(model.root).setdefault("places", {})[variable.name] = self._hooks.caller()
            return add(model, variable, *arguments, **named)

        pm.Model.add_named_variable = add_and_note

    def _note_loss(self, statement: ast.stmt, why: str) -> None:
        """A model that has lost a statement would otherwise pass for a smaller one."""
        call = getattr(statement, "value", statement)
        name = ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""
        calls = any(isinstance(node, ast.Call) for node in ast.walk(statement))
        if (
            (model := pm.Model.get_context(error_if_none=False))
            and calls
            and not HARMLESS.search(name)
        ):
            vars(model.root).setdefault("incomplete", why)


def generated_pymc(model: Any, attachment: bytes, place: Place) -> Generated:
    """The text tells models apart, since a pickle's bytes may vary by chance."""
    outputs = [*model.basic_RVs, *model.potentials, *model.deterministics]
    graph = pytensor.dprint(outputs, file="str", id_type="")
    return Generated(".py", FILE + f"# {digest(graph.encode())}", attachment, [place])


def data_of(model: Any, namespace: dict[str, Any]) -> Values:
    """Most arrays have no name in a graph, so each takes that of an equal one in the script."""
    found = {rv.name: _value(model.rvs_to_values[rv]) for rv in model.observed_RVs}
    found |= {each.name: _value(each) for each in model.data_vars}
    known, named = _arrays_in(namespace), set(model.named_vars.values())
    for variable in model.named_vars.values():
        for value in map(_value, ancestors([variable], blockers=named - {variable})):
            if value is None or value.size < 2 or any(_same(value, v) for v in found.values()):
                continue
            names = [name for name, own in known.items() if _same(own, value)]
            names += [f"array {n + 1} behind `{variable.name}`" for n in range(len(found) + 1)]
            found[next(name for name in names if name not in found)] = value
    return {name: value for name, value in found.items() if value is not None}


def _value(variable: Any) -> Any:
    if (
        variable.owner
        and type(variable.owner.op).__name__ == "Elemwise"
        and len(variable.owner.inputs) == 1
    ):
        return _value(variable.owner.inputs[0]) if "Cast" in str(variable.owner.op) else None
    value = (
        variable.get_value()
        if isinstance(variable, SharedVariable)
        else getattr(variable, "data", None)
    )
    return numbers_of({"": value}).get("")


def _arrays_in(namespace: dict[str, Any]) -> Values:
    kinds = {name: type(value).__name__ for name, value in namespace.items()}
    found = {n: namespace[n] for n, kind in kinds.items() if kind in ("ndarray", "Series")}
    for frame in (name for name, kind in kinds.items() if kind == "DataFrame"):
        found |= {f"{frame}${name}": column for name, column in namespace[frame].items()}
    return numbers_of(found)


def _same(one: Any, other: Any) -> bool:
    return other is not None and np.array_equal(one.squeeze(), other.squeeze(), equal_nan=True)
