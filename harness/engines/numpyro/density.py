"""A NumPyro model's log density, site by site. Discrete sites are coordinates like any other."""

import traceback
from collections.abc import Callable, Collection
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions, handlers
from numpyro.distributions import biject_to
from numpyro.infer import init_to_feasible
from numpyro.infer.util import constrain_fn
from numpyro.primitives import Messenger

from harness.core.draws import Array, Values
from harness.core.errors import FitError, users_frame
from harness.core.source import Place, place_at
from harness.core.transforms import Packing
from harness.engines.protocol import JACOBIAN, Density, Outline, Program, Statement, jitters
from harness.engines.starts import outside_bounds

BATCHES = (8, 256)  # JAX compiles a function again for each number of points

Model = Callable[[], Any]


class Sites:
    """What one run of the model shows."""

    def __init__(self, model: Model, program: Program) -> None:
        self.places: dict[str, Place] = {}
        self._inits: Values = {}
        self.shapes = {
            name: jnp.shape(site["value"])
            for name, site in self._trace(model, program.file).items()
            if site["type"] == "deterministic" or _is_free(site)
        }
        self._inits = program.inits_for(self.shapes)
        self.first = self._trace(model, program.file)
        self.drawn = [name for name, site in self.first.items() if site["type"] == "sample"]
        self.free = [name for name in self.drawn if _is_free(self.first[name])]
        self.discrete = [name for name in self.free if self.first[name]["fn"].support.is_discrete]

    def start(self, site: Any = None, otherwise: Any = init_to_feasible) -> Any:
        """One of NumPyro's strategies, which takes `inits` first."""
        if site is None:
            return partial(self.start, otherwise=otherwise)
        value, own = otherwise(site), self._inits.get(site.get("name"))
        if value is None or own is None:
            return value
        value = jnp.where(np.isnan(own), value, own).astype(jnp.result_type(value))
        if otherwise is init_to_feasible and not site["fn"].support(value).all():
            raise FitError(outside_bounds(site["name"]))
        return value

    def _trace(self, model: Model, file: str) -> dict[str, Any]:
        places = self.places

        class Noting(Messenger):  # type: ignore[misc]
            def process_message(self, site: dict[str, Any]) -> None:
                frame = users_frame(traceback.extract_stack(), Path.cwd())
                line = (frame.filename, frame.lineno or 1) if frame else (file, 1)
                places.setdefault(site.get("name") or "", place_at(*line))

        started = handlers.substitute(handlers.seed(Noting(model), 0), substitute_fn=self.start)
        found: dict[str, Any] = handlers.trace(started).get_trace()
        places.update({name: place_at(file, 1) for name in found if name not in places})
        return found


class NumpyroDensity(Density):
    def __init__(self, model: Model, sites: Sites, rng: np.random.Generator) -> None:
        self._model, self._sites = handlers.seed(model, 0), sites
        self._continuous = [name for name in sites.free if name not in sites.discrete]
        start = {name: sites.first[name]["value"] for name in sites.free}
        self._parameters = Packing({name: sites.shapes[name] for name in sites.free})
        self._free = Packing({n: jnp.shape(u) for n, u in self._unconstrained(start).items()})
        self._terms = _batched(self._terms_at, self._free)
        self._coordinates = _batched(self._unconstrained, self._parameters)
        self._values = cache(lambda names: _batched(partial(self._values_at, names), self._free))
        first = self.coordinates({name: np.asarray(value)[None] for name, value in start.items()})
        counts = [each[0].size for each in self._terms(first)]
        limits = np.hstack([self._limits(name) for name in sites.free])
        self.outline = Outline(
            sites.shapes,
            self._free.names,
            limits,
            [
                Statement(sites.places[name], _is_observed(sites.first[name]))
                for name in sites.drawn
            ],
            np.repeat([*range(len(sites.drawn)), *[JACOBIAN] * len(self._continuous)], counts),
            {name: sites.places[name] for name in sites.shapes},
            np.vstack([first + np.isnan(limits[0]) * jitters(rng, first.size), first]),
        )

    def terms(self, points: Array) -> Array:
        found = np.hstack([each.reshape(len(points), -1) for each in self._terms(points)])
        return np.where(np.isnan(found), -np.inf, found)  # NUTS rejects a NaN

    def values(self, points: Array, names: Collection[str]) -> Values:
        return dict(zip(names, self._values(tuple(names))(points), strict=True))

    def coordinates(self, parameters: Values) -> Array:
        return self._free.pack(self._coordinates(self._parameters.pack(parameters)))

    def _at(self, values: Values) -> dict[str, Any]:
        whole = {n: v.astype(int) if n in self._sites.discrete else v for n, v in values.items()}
        found: dict[str, Any] = handlers.trace(handlers.substitute(self._model, whole)).get_trace()
        return found

    def _trace(self, point: Values) -> dict[str, Any]:
        discrete = {name: point[name].astype(int) for name in self._sites.discrete}
        free = {name: point[name] for name in self._continuous}
        return self._at(
            discrete | constrain_fn(handlers.substitute(self._model, discrete), (), {}, free)
        )

    def _terms_at(self, point: Values) -> list[Any]:
        trace = self._trace(point)
        sites = [trace[name] for name in self._sites.drawn]
        terms = [
            s["fn"].log_prob(s["value"]) * (1 if s["scale"] is None else s["scale"]) for s in sites
        ]
        return terms + [
            biject_to(trace[name]["fn"].support).log_abs_det_jacobian(
                point[name], trace[name]["value"]
            )
            for name in self._continuous
        ]

    def _values_at(self, names: tuple[str, ...], point: Values) -> list[Any]:
        trace = self._trace(point)
        return [jnp.asarray(trace[name]["value"], float) for name in names]

    def _unconstrained(self, parameters: Values) -> Values:
        trace = self._at(parameters)
        found = {}
        for name in self._sites.free:
            support, found[name] = trace[name]["fn"].support, parameters[name]
            if name in self._continuous:
                found[name] = biject_to(support).inv(parameters[name])
        return found

    def _limits(self, name: str) -> Array:
        support, shape = self._sites.first[name]["fn"].support, self._free.shapes[name]
        support, ends = getattr(support, "base_constraint", support), [np.nan, np.nan]
        if name in self._sites.discrete:
            highest = 1 if support is distributions.constraints.boolean else np.inf
            ends = [getattr(support, "lower_bound", 0), getattr(support, "upper_bound", highest)]
        return np.array([np.broadcast_to(end, shape).ravel("F") for end in ends], float)


def _is_free(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _is_observed(site: dict[str, Any]) -> bool | None:
    return None if site["infer"].get("is_auxiliary") else bool(site["is_observed"])


def _batched(function: Callable[[Values], Any], packing: Packing) -> Callable[[Array], Any]:
    """From a function of one point's arrays, to one of many flat points."""
    compiled = jax.jit(jax.vmap(function))

    def call(points: Array) -> Any:
        size = BATCHES[len(points) > 2 * BATCHES[0]]
        padded = np.pad(points, ((0, -len(points) % size), (0, 0)), "edge")
        found = [compiled(packing.unpack(each)) for each in np.split(padded, len(padded) // size)]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(points)], *found)

    return call
