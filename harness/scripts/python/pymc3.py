"""PyMC3 and Theano, on today's PyMC and PyTensor, with the defaults that they had."""

import sys
from functools import partial
from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt

from harness.scripts.python.hooks import stand_in

KEYWORDS = {"sd": "sigma", "testval": "initval"}
POISSON_MEAN = {"ZeroInflatedPoisson": {"theta": "mu"}}


class Old:
    """A distribution that takes PyMC3's arguments."""

    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def __call__(self, name: str, *given: Any, **named: Any) -> Any:
        given, named = self._modern(given, named)
        if named.get("transform", False) is not False:
            named["default_transform"] = named.pop("transform")
        return self._kind(name, *given, **named)

    def dist(self, *given: Any, **named: Any) -> Any:
        given, named = self._modern(given, named)
        named.pop("initval", None)
        return self._kind.dist(*given, **named)

    def _modern(
        self, given: tuple[Any, ...], named: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        kind = self._kind.__name__
        renamed = KEYWORDS | POISSON_MEAN.get(kind, {})
        named = {renamed.get(key, key): value for key, value in named.items()}
        if kind == "StudentT":
            given, named = (), dict(zip(["nu", "mu", "lam", "sigma"], given, strict=False)) | named
        elif kind == "GaussianRandomWalk":
            if (tau := named.pop("tau", given[0] if given else None)) is not None:
                named["sigma"] = tau**-0.5
            given, named["init_dist"] = (), named.pop("init", None) or pm.Flat.dist()
        elif kind == "LKJCholeskyCov":
            named = {"compute_corr": False} | named
        return given, named


def bound(kind: Old, lower: Any = None, upper: Any = None) -> Any:
    """It never normalised the density again."""
    start = lower + 1.0 if upper is None else upper - 1.0 if lower is None else (lower + upper) / 2

    def bounded(name: str, *given: Any, **named: Any) -> Any:
        inside = {} if "testval" in named else {"initval": pt.full(named.get("shape", ()), start)}
        interval = pm.distributions.transforms.Interval(lower, upper)
        return kind(name, *given, transform=interval, **inside | named)

    return bounded


def provide_pymc3() -> None:
    members = {name: getattr(pm, name) for name in pm.distributions.__all__}
    old = {name: Old(kind) for name, kind in members.items() if hasattr(kind, "dist")}
    maths = {name: getattr(pm.math, name) for name in pm.math.__all__ if name not in dir(pm)}
    transforms = pm.distributions.transforms
    stand_in("pymc3", pm, **old, **maths, Bound=bound, transforms=transforms)
    for part in "math", "distributions", "distributions.transforms", "distributions.timeseries":
        sys.modules[f"pymc3.{part}"] = sys.modules[f"pymc.{part}"]
    for name in "theano", "aesara":
        softmax = partial(pt.special.softmax, axis=-1)
        nnet = stand_in(
            f"{name}.tensor.nnet", sigmoid=pt.sigmoid, softplus=pt.softplus, softmax=softmax
        )
        stand_in(name, pytensor, tensor=stand_in(f"{name}.tensor", pt, nnet=nnet))
