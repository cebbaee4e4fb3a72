"""Turn a manifest and a user's choices into a checked request for each implementation."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil, prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from harness.core.errors import InputError, suggest
from harness.core.folders import file_digest
from harness.core.formula import Formula
from harness.core.limits import check_size
from harness.core.naming import Naming
from harness.engines import ENGINES, runtime_of
from harness.engines.fitting import FitRequest
from harness.engines.lengthening import TOLERANCE, target_ess
from harness.engines.port import Port
from harness.engines.protocol import Lengths, Program
from harness.formats.coda import chain_files, is_coda_index
from harness.project import schema
from harness.project.dataset import Dataset, load_dataset, load_inits
from harness.project.manifest import Project
from harness.project.mentions import mentions_of
from harness.project.sources import needed_files
from harness.tasks.cache import content_digest
from harness.tasks.task import Runtime
from harness.verdict.ledger import REFERENCES

FIRST_DRAWS = 1000


@dataclass(frozen=True)
class Choices:
    """What the user asks of a run, beyond the manifest."""

    models: tuple[str, ...] = ()  # empty means all
    engines: tuple[str, ...] = ()  # names of engines or of implementations; empty means all
    seed: int = 1
    data: Path | None = None
    preset: str | None = None
    sampling: dict[str, Any] = field(default_factory=dict)  # as in the manifest; None is unset

    @property
    def all_models(self) -> bool:
        return not self.models or "all" in self.models

    def take(self, name: str, spec: schema.ImplementationSpec) -> bool:
        if self.engines:
            return name in self.engines or spec.engine in self.engines
        return bool(self.preset) or not spec.optional


@dataclass(frozen=True)
class Candidate:
    """One implementation, ready to fit."""

    spec: schema.ImplementationSpec
    request: FitRequest
    runtime: Runtime
    digests: dict[str, str]  # of the files that it needs, its own first

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self.digests)

    @property
    def identity(self) -> str:
        """The same for copies: one engine, bytes, options and data, under whatever file names."""
        port = self.request.port
        given = port.program.data, port.program.options, port.naming
        return content_digest([self.spec.engine, list(self.digests.values()), *given])


@dataclass(frozen=True)
class ModelPlan:
    name: str
    root: Path
    spec: schema.ModelSpec
    dataset: Dataset
    coords: dict[str, list[Any]]
    tolerance: float
    candidates: dict[str, Candidate]  # none if the user's choices leave it none
    notes: list[str] = field(default_factory=list)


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
    return [
        _plan_model(project, name, {n: s for n, s in specs.items() if choices.take(n, s)}, choices)
        for name, specs in chosen.items()
    ]


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = dict.fromkeys(known)
    for name in names:
        if name not in known:
            raise InputError(f"The chosen models have no {kind} '{name}'. {suggest(name, known)}")


def _with_preset(
    project: Project, name: str, preset: str | None
) -> dict[str, schema.ImplementationSpec]:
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
    project: Project, name: str, specs: dict[str, schema.ImplementationSpec], choices: Choices
) -> ModelPlan:
    model, key = project.manifest.models[name], f"models.{name}"
    if not specs:
        why = "It has none of the chosen implementations. To leave it out, use --model."
        return ModelPlan(name, project.root, model, Dataset("", {}), {}, TOLERANCE, {}, [why])
    for setting, file in model.hook_files.items():
        _exists(project, f"{key}.{setting}", file)
    _known(
        project,
        f"{key}.exchangeable",
        (v for group in model.exchangeable for v in group),
        model.variables,
    )
    files = {
        each: _files(project, f"{key}.implementations.{each}", spec) for each, spec in specs.items()
    }
    code = mentions_of(project.root, model.implementations.values(), model.hook_files.values())
    dataset = load_dataset(project, model, choices.data, code)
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
        if each in REFERENCES:
            raise project.refuse(where, "this name is reserved.")
        _check_keys(project, where, model, spec)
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
        runtime = runtime_of(spec.engine, tuple(model.r_packages))
        digests = {file: file_digest(project.root / file) for file in files[each]}
        candidates[each] = Candidate(spec, request, runtime, digests)
    return ModelPlan(name, project.root, model, dataset, coords, tolerance, candidates)


def _check_keys(
    project: Project, where: str, model: schema.ModelSpec, spec: schema.ImplementationSpec
) -> None:
    if (options := ENGINES[spec.engine].options) is not None:
        _known(project, f"{where}.options", spec.options, options)
    _known(project, f"{where}.derive", spec.derive, model.variables)
    for variable, text in spec.derive.items():
        try:
            Formula(text)
        except InputError as error:
            raise project.refuse(f"{where}.derive.{variable}", str(error)) from None


def _chosen_sampling(choices: Choices) -> schema.Sampling:
    try:
        return schema.Sampling(**{k: v for k, v in choices.sampling.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}: {problem['msg']}.") from None


def _port(
    project: Project,
    where: str,
    model: schema.ModelSpec,
    spec: schema.ImplementationSpec,
    dataset: Dataset,
) -> Port:
    reserved = {name: f"{name}_" for name in ENGINES[spec.engine].reserved & {*model.variables}}
    naming = Naming(model.variables, reserved | spec.rename, spec.derive, model.exchangeable)
    shift = ENGINES[spec.engine].counts_from == 0
    data = {
        name: np.asarray(value - 1) if shift and name in model.indices else value
        for name, value in dataset.values.items()
    }
    lookalikes = {name: data[header] for name, header in dataset.aliases.items()}
    renamed = {own: data.pop(name) for name, own in spec.rename.items() if name in data}
    renamed |= {
        own: lookalikes.pop(name) for name, own in spec.rename.items() if name in lookalikes
    }
    given = {naming.own(name): value for name, value in load_inits(project, model.inits).items()}
    given |= load_inits(project, spec.inits)
    try:
        inits = {name: np.asarray(value, dtype=float) for name, value in given.items()}
    except (TypeError, ValueError):
        raise project.refuse(where, "inits must be numbers or regular arrays of them.") from None
    program = Program(
        spec.engine, spec.file, data | renamed, naming.outputs(), spec.options, inits, lookalikes
    )
    return Port(program, naming)


def _files(project: Project, where: str, spec: schema.ImplementationSpec) -> tuple[str, ...]:
    for file in (spec.file, *spec.files):
        _exists(project, where, file)
    main = project.root / spec.file
    chains = (
        map(str, chain_files(main)) if ENGINES[spec.engine].stored and is_coda_index(main) else ()
    )
    return needed_files(project.root, [spec.file, *spec.files, *chains])


def _coords(
    project: Project, key: str, model: schema.ModelSpec, dataset: Dataset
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
