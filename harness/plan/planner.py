"""Turn a manifest and a user's choices into a checked request for each implementation."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import ceil, prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from harness.draws.limits import check_size
from harness.engines import RUNTIMES
from harness.engines.protocol import Lengths, Program
from harness.errors import InputError, suggest
from harness.execute.task import Runtime
from harness.fit.port import Naming, Port
from harness.fit.precision import TOLERANCE, target_ess
from harness.fit.sampling import FitRequest
from harness.plan import schema
from harness.plan.dataset import Dataset, load_dataset
from harness.plan.manifest import Project
from harness.plan.sources import needed_files, words_in
from harness.readers.coda import chain_files, is_coda_index
from harness.records import BASELINE, EXACT

FIRST_DRAWS = 1000
ZERO_BASED = ("python", "pymc")


@dataclass(frozen=True)
class Choices:
    """What the user asks of a run, beyond the manifest."""

    models: tuple[str, ...] = ()  # empty means all
    engines: tuple[str, ...] = ()  # names of engines or of implementations; empty means all
    seed: int = 1
    data: Path | None = None
    preset: str | None = None
    sampling: dict[str, Any] = field(default_factory=dict)  # as in the manifest; None is unset


@dataclass(frozen=True)
class Candidate:
    """One implementation, ready to fit."""

    spec: schema.Implementation
    request: FitRequest
    runtime: Runtime
    files: tuple[str, ...]


@dataclass(frozen=True)
class ModelPlan:
    name: str
    spec: schema.Model
    dataset: Dataset
    coords: dict[str, list[Any]]
    tolerance: float
    candidates: dict[str, Candidate]


def plan(project: Project, choices: Choices) -> list[ModelPlan]:
    models = project.select(choices.models)
    _require("preset", [choices.preset] if choices.preset else [], (
        name for model in models.values() for name in model.presets
    ))  # fmt: skip
    chosen = {name: _with_preset(project, name, choices.preset) for name in models}
    _require("engine or implementation", choices.engines, (
        word for specs in chosen.values() for name, spec in specs.items()
        for word in (spec.engine, name)
    ))  # fmt: skip
    if choices.engines:
        for specs in chosen.values():
            for name in [
                n for n, spec in specs.items() if not {n, spec.engine} & {*choices.engines}
            ]:
                del specs[name]
    return [_plan_model(project, name, specs, choices) for name, specs in chosen.items() if specs]


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = dict.fromkeys(known)
    for name in names:
        if name not in known:
            raise InputError(f"The chosen models have no {kind} '{name}'. {suggest(name, known)}")


def _with_preset(
    project: Project, name: str, preset: str | None
) -> dict[str, schema.Implementation]:
    """A preset keeps the implementations that it lists, with its settings in place of theirs."""
    model = project.manifest.models[name]
    if preset is None:
        return dict(model.implementations)
    tunings = model.presets.get(preset, {})
    _known(project, f"models.{name}.presets.{preset}", tunings, model.implementations)
    return {
        key: model.implementations[key].model_copy(
            update={changed: getattr(tuning, changed) for changed in tuning.model_fields_set}
        )
        for key, tuning in tunings.items()
    }


def _plan_model(
    project: Project, name: str, specs: dict[str, schema.Implementation], choices: Choices
) -> ModelPlan:
    model, key = project.manifest.models[name], f"models.{name}"
    for setting in ("exact", "log_likelihood", "figures"):
        if reference := getattr(model, setting):
            _exists(project, f"{key}.{setting}", reference.rpartition(":")[0])
    files = {
        each: _files(project, f"{key}.implementations.{each}", spec) for each, spec in specs.items()
    }
    dataset = load_dataset(project, model, choices.data, _wanted(project, model))
    if choices.data:  # published figures belong to the data they came from
        model = model.model_copy(update={"published": []})
    _known(project, f"{key}.dims", model.dims, model.variables)
    coords = _coords(project, key, model, dataset)
    tolerance = model.tolerance or TOLERANCE
    least_scalars = sum(
        prod(len(coords.get(dim, [0])) for dim in model.dims.get(variable, []))
        for variable in model.variables
    )
    candidates = {}
    for each, spec in specs.items():
        where = f"{key}.implementations.{each}"
        if each in (EXACT, BASELINE):
            raise project.refuse(where, "this name is reserved.")
        _known(project, f"{where}.derive", spec.derive, model.variables)
        sampling = model.sampling.overridden(spec.sampling, _chosen_sampling(choices))
        first_draws = ceil(FIRST_DRAWS * max(1, 4 / sampling.chains))
        lengths = Lengths(
            sampling.chains, sampling.warmup, sampling.draws or first_draws, sampling.thin
        )
        try:
            check_size(lengths.iterations * least_scalars)
        except InputError as error:
            raise project.refuse(where, str(error)) from None
        request = FitRequest(
            _port(project, where, model, spec, dataset),
            lengths,
            None if sampling.draws else sampling.ess or target_ess(tolerance),
            sampling.time_limit,
            [choices.seed, zlib.crc32(name.encode()), zlib.crc32(each.encode())],
        )
        runtime = RUNTIMES[spec.engine]
        if runtime.embeds_r:
            runtime = replace(runtime, r_packages=tuple(model.r_packages))
        candidates[each] = Candidate(spec, request, runtime, files[each])
    return ModelPlan(name, model, dataset, coords, tolerance, candidates)


def _chosen_sampling(choices: Choices) -> schema.Sampling:
    try:
        return schema.Sampling(**{k: v for k, v in choices.sampling.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}: {problem['msg']}.") from None


def _port(
    project: Project, where: str, model: schema.Model, spec: schema.Implementation, dataset: Dataset
) -> Port:
    naming = Naming(model.variables, spec.rename, spec.derive)
    shift = spec.engine in ZERO_BASED
    data = {
        name: np.asarray(value - 1) if shift and name in model.indices else value
        for name, value in dataset.values.items()
    }
    renamed = {own: data.pop(name) for name, own in spec.rename.items() if name in data}
    try:
        given = {naming.own(name): value for name, value in model.inits.items()} | spec.inits
        inits = {name: np.asarray(value, dtype=float) for name, value in given.items()}
    except (TypeError, ValueError):
        raise project.refuse(where, "inits must be numbers or regular arrays of them.") from None
    program = Program(spec.engine, spec.file, data | renamed, naming.outputs(), spec.options, inits)
    return Port(program, naming)


def _files(project: Project, where: str, spec: schema.Implementation) -> tuple[str, ...]:
    for file in (spec.file, *spec.files):
        _exists(project, where, file)
    main = project.root / spec.file
    chains = map(str, chain_files(main)) if spec.engine == "draws" and is_coda_index(main) else ()
    return needed_files(project.root, [spec.file, *spec.files, *chains])


def _wanted(project: Project, model: schema.Model) -> set[str]:
    """The names that any of the model's code might look up in the data."""
    specs = [spec for spec in model.implementations.values() if spec.engine != "draws"]
    hooks = [hook for hook in (model.exact, model.log_likelihood, model.figures) if hook]
    named = [spec.file for spec in specs] + [hook.rpartition(":")[0] for hook in hooks]
    present = [file for file in named if (project.root / file).is_file()]
    renamed = {name for spec in specs for name in spec.rename}
    return words_in(project.root, needed_files(project.root, present)) | renamed


def _coords(
    project: Project, key: str, model: schema.Model, dataset: Dataset
) -> dict[str, list[Any]]:
    dims = [dim for names in model.dims.values() for dim in names]
    _known(project, f"{key}.coords", model.coords, dims)
    named = [source for source in model.coords.values() if isinstance(source, str)]
    _known(project, f"{key}.coords", named, dataset.labels)
    coords: dict[str, list[Any]] = {d: dataset.labels[d] for d in dims if d in dataset.labels}
    for dim, source in model.coords.items():
        coords[dim] = dataset.labels[source] if isinstance(source, str) else source
    return coords


def _known(project: Project, key: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise project.refuse(key, f"'{name}' is unknown. {suggest(name, known)}")


def _exists(project: Project, key: str, file: str) -> None:
    path = project.root / file
    if not path.exists():
        neighbours = [found.name for found in path.parent.glob("*")]
        raise project.refuse(key, f"there is no file {file}. {suggest(path.name, neighbours)}")
