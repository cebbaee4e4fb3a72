"""A PyMC model's log density, term by term."""

import traceback
from collections.abc import Callable, Collection
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from harness.core.draws import Array, Values
from harness.core.errors import users_frame
from harness.core.source import Place, place_at
from harness.engines.protocol import JACOBIAN, Density, Outline, Statement, jitters, new_seed
from harness.engines.pymc.batching import Batched

UNNORMALISED = ("Flat", "HalfFlat", "ICAR", "PartialObserved", "Custom")


class PymcDensity(Density):
    def __init__(
        self,
        make_model: Callable[[], Any],
        file: str,
        inits: Callable[[Any], Values],
        rng: np.random.Generator,
    ) -> None:
        model, places = _with_places(make_model, file)
        self._model, self._inputs = model, [model.rvs_to_values[rv] for rv in model.free_RVs]
        self._sources = [*model.free_RVs, *model.observed_RVs, *model.potentials]
        start = pm.initial_point.make_initial_point_fn(model=model, overrides=inits(model))(
            new_seed(rng)
        )
        self._shapes = [start[value.name].shape for value in self._inputs]
        sizes = [start[value.name].size for value in self._inputs]
        first = np.concatenate([[], *(start[value.name].ravel() for value in self._inputs)])[None]

        plain = model.logp(self._sources, jacobian=False, sum=False)
        self._transformed = [rv for rv in model.free_RVs if model.rvs_to_transforms[rv] is not None]
        whole = model.logp(self._transformed, sum=False) if self._transformed else []
        self._terms = Batched(self._inputs, [*plain, *whole])
        self._values = cache(self._compile_values)
        counts = [each[0].size for each in self._terms(self._split(first))]
        indices = [*range(len(plain)), *map(self._sources.index, self._transformed)]
        self._term_sources = np.repeat(indices, counts)
        statements = np.repeat([*range(len(plain)), *[JACOBIAN] * len(whole)], counts)

        names = [rv.name for rv in (*model.free_RVs, *model.deterministics)]
        values = self.values(first, names)
        limits = [_limits(model, rv, values[rv.name].shape[1:]) for rv in model.free_RVs]
        limits = [
            np.broadcast_to(each, (2, size)) for each, size in zip(limits, sizes, strict=True)
        ]
        continuous = np.isnan(np.hstack([np.empty((2, 0)), *limits]))[0]
        self.outline = Outline(
            {name: rows.shape[1:] for name, rows in values.items()},
            np.repeat([rv.name for rv in model.free_RVs], sizes),
            np.hstack([np.empty((2, 0)), *limits]),
            [Statement(places[each.name], _is_observed(model, each)) for each in self._sources],
            statements,
            places,
            np.vstack([first + continuous * jitters(rng, first.size), first]),
        )

    def terms(self, points: Array) -> Array:
        found = [each.reshape(len(points), -1) for each in self._terms(self._split(points))]
        plain, whole = found[: len(self._sources)], found[len(self._sources) :]
        jacobians = (
            np.where(np.isfinite(own := plain[self._sources.index(rv)]), total - own, 0)
            for rv, total in zip(self._transformed, whole, strict=True)
        )
        return np.hstack([*plain, *jacobians])

    def values(self, points: Array, names: Collection[str]) -> Values:
        return dict(zip(names, self._values(tuple(names))(self._split(points)), strict=True))

    def coordinates(self, parameters: Values) -> Array:
        given = [parameters[rv.name] for rv in self._model.free_RVs]
        found = self._unconstrain(given)
        return np.hstack([each.reshape(len(each), -1) for each in found], dtype=float)

    def relevant(self, names: Collection[str]) -> tuple[Array, Array]:
        model = self._model
        bearing = [*model.observed_RVs, *model.potentials, *(model[name] for name in names)]
        needed = set(
            ancestors(bearing + [rv for rv in model.free_RVs if not _is_proper(model, rv)])
        )
        kept = [at for at, source in enumerate(self._sources) if source in needed]
        parameters = [rv.name for rv in model.free_RVs if rv in needed]
        return np.isin(self.outline.owners, parameters), np.isin(self._term_sources, kept)

    def _split(self, points: Array) -> list[Array]:
        ends = np.cumsum([int(np.prod(shape)) for shape in self._shapes])
        parts = zip(np.split(points, ends[:-1], axis=1), self._shapes, strict=False)
        return [part.reshape(len(points), *shape) for part, shape in parts]

    def _compile_values(self, names: tuple[str, ...]) -> Batched:
        outputs = self._model.replace_rvs_by_values([self._model[name] for name in names])
        return Batched(self._inputs, outputs)

    @cached_property
    def _unconstrain(self) -> Batched:
        model = self._model
        given = {rv: rv.type() for rv in model.free_RVs}
        outputs = [
            rv if (to := model.rvs_to_transforms[rv]) is None else to.forward(rv, *rv.owner.inputs)
            for rv in model.free_RVs
        ]
        data = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        replaced = clone_replace(outputs, given | data, rebuild_strict=False)
        return Batched(list(given.values()), replaced)


def _with_places(make_model: Callable[[], Any], file: str) -> tuple[Any, dict[str, Place]]:
    """Build the model, noting the line that adds each variable."""
    places = {}
    add = pm.Model.add_named_variable

    def add_and_note(model: Any, variable: Any, *arguments: Any, **named: Any) -> Any:
        frame = users_frame(traceback.extract_stack(), Path.cwd())
        places[variable.name] = (
            place_at(frame.filename, frame.lineno or 1) if frame else place_at(file, 1)
        )
        return add(model, variable, *arguments, **named)

    with patch.object(pm.Model, "add_named_variable", add_and_note):
        model = make_model()
    places |= vars(model).get("places", {})  # a script's were noted as it ran
    return model, {name: places.get(name) or place_at(file, 1) for name in model.named_vars}


def _is_observed(model: Any, source: Any) -> bool | None:
    return None if source in model.potentials else source in model.observed_RVs


def _is_proper(model: Any, rv: Any) -> bool:
    """Whether its term integrates to 1. A transform of the user's may cut the support short."""
    usual = pm.distributions.transforms._default_transform(rv.owner.op, rv)
    own = model.rvs_to_transforms[rv]
    default = own is usual or (type(own) is type(usual) and not hasattr(own, "args_fn"))
    default |= getattr(own, "args_fn", 0) is getattr(usual, "args_fn", 1)
    return default and not type(rv.owner.op).__name__.startswith(UNNORMALISED)


def _limits(model: Any, rv: Any, shape: tuple[int, ...]) -> Array:
    """Bounds that hold whatever the other parameters, so that indexing by it is safe."""
    if not rv.dtype.startswith(("int", "uint", "bool")):
        return np.full((2, 1), np.nan)
    op, bounds = rv.owner.op, [0, np.inf]
    parameters = op.dist_params(rv.owner) if hasattr(op, "dist_params") else []
    match getattr(op, "name", ""):
        case "bernoulli":
            bounds = [0, 1]
        case "categorical":
            bounds = [0, parameters[0].shape[-1] - 1]
        case "discrete_uniform" | "binomial" as name:
            ends = parameters if name == "discrete_uniform" else [0, parameters[0]]
            random = set(model.free_RVs).intersection(ancestors(map(pt.as_tensor, ends)))
            bounds = [-np.inf, np.inf] if random else ends
        case name if name not in ("poisson", "negative_binomial", "geometric"):
            bounds = [-np.inf, np.inf]
    ends = [pt.as_tensor(each).eval(mode="FAST_COMPILE") for each in bounds]
    return np.array([np.broadcast_to(each, shape).ravel() for each in ends], float)
