"""Turn a manifest and a user's choices into a checked request for each implementation."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import ceil, prod
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.core.errors import InputError, suggest
from harness.core.folders import file_digest
from harness.core.formula import Formula
from harness.core.limits import check_size
from harness.engines import ENGINES, runtime_of
from harness.engines.fitting import FitRequest
from harness.engines.lengthening import TOLERANCE, target_ess
from harness.engines.protocol import Lengths
from harness.formats.coda import chain_files, is_coda_index
from harness.project import schema
from harness.project.candidates import Candidate, data_pair, on_one_simulation, port_of
from harness.project.capturing import Capturer
from harness.project.dataset import Dataset, load_dataset, load_inits
from harness.project.manifest import Project
from harness.project.mentions import mentions_of
from harness.project.own_data import OwnData
from harness.project.recognising import STORED, engine_of, is_script
from harness.project.sources import CODE, needed_files
from harness.runs.records import DataPair
from harness.scripts.capture import Capture
from harness.scripts.text import split_choice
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
class ModelPlan:
    name: str
    root: Path
    spec: schema.ModelSpec
    dataset: Dataset
    coords: dict[str, list[Any]]
    tolerance: float
    candidates: dict[str, Candidate]  # none if the user's choices leave it none
    notes: list[str] = field(default_factory=list)
    inferred: bool = False  # its variables were matched by name, and not listed

    @cached_property
    def data_pairs(self) -> list[DataPair]:
        code = (n for n, each in self.candidates.items() if not each.request.port.engine.stored)
        found = (data_pair(names, self.candidates, self.dataset) for names in combinations(code, 2))
        return list(filter(None, found))

    @property
    def data_hashes(self) -> dict[str, str]:
        """An implementation's own data is under its name."""
        own = {
            f"{name}: {key}": value
            for name, each in self.candidates.items()
            if each.own_data
            for key, value in each.own_data.values.items()
        }
        return self.dataset.hashes() | Dataset("", own).hashes()


def plan(project: Project, choices: Choices, capturer: Capturer | None = None) -> list[ModelPlan]:
    """A project with scripts or with loaders in R needs the `capturer`."""
    models = project.select(choices.models)
    _require("preset", [choices.preset] if choices.preset else [], (
        name for model in models.values() for name in model.presets
    ))  # fmt: skip
    capturer = capturer or Capturer(project.root, None)
    chosen = {name: _with_preset(project, name, choices.preset) for name in models}
    scripts = {
        (name, each): (spec, _sampling(models[name], spec, choices).time_limit)
        for name, specs in chosen.items()
        for each, spec in specs.items()
        if is_script(
            project.root, spec, has_data=bool(models[name].data or spec.data or choices.data)
        )
        and (choices.take(each, spec) or not spec.engine)
    }
    for script in scripts.values():
        capturer.start(*script)
    captures: dict[str, dict[str, Capture]] = {name: {} for name in models}
    for (name, each), script in scripts.items():
        captures[name][each] = capturer.capture(*script)
    for name, specs in chosen.items():
        for each, spec in specs.items():
            specs[each] = _with_engine(
                project, f"models.{name}.implementations.{each}", spec, captures[name].get(each)
            )
    _require("engine or implementation", choices.engines, (
        word for specs in chosen.values() for name, spec in specs.items()
        for word in (spec.engine, name)
    ))  # fmt: skip
    taken = {
        name: {n: s for n, s in specs.items() if choices.take(n, s)}
        for name, specs in chosen.items()
    }
    return [
        _plan_model(project, name, taken[name], captures[name], choices, capturer)
        for name in models
    ]


def _with_engine(
    project: Project, where: str, spec: schema.ImplementationSpec, capture: Capture | None
) -> schema.ImplementationSpec:
    if capture and spec.engine not in ("", capture.engine):
        raise project.refuse(
            where, f"{spec.file} fits its model in {capture.engine}, not {spec.engine}."
        )
    if capture and spec.data:
        raise project.refuse(where, f"{spec.file} is a script, so it prepares its own data.")
    engine = capture.engine if capture else spec.engine or engine_of(project.root / spec.file)
    return spec.model_copy(update={"engine": engine or STORED})


def _sampling(
    model: schema.ModelSpec, spec: schema.ImplementationSpec, choices: Choices
) -> schema.Sampling:
    return model.sampling.overridden(spec.sampling, _chosen_sampling(choices))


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
    project: Project,
    name: str,
    specs: dict[str, schema.ImplementationSpec],
    captures: dict[str, Capture],
    choices: Choices,
    capturer: Capturer,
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
    captures, notes = on_one_simulation({n: each for n, each in captures.items() if n in specs})
    files = {
        each: _files(project, f"{key}.implementations.{each}", spec, captures.get(each))
        for each, spec in specs.items()
    }
    every = (
        specs.get(each, spec)
        for each, spec in model.implementations.items()
        if each not in captures
    )
    readers = [spec for spec in every if spec.engine and not spec.data]
    code = mentions_of(project.root, readers, model.hook_files.values())
    dataset = load_dataset(project, model, choices.data, code, capturer.load_r)
    if captures and not (model.data or choices.data):  # any model file gets the first script's
        lender = next(iter(captures.values()))
        dataset = Dataset(f"from {lender.place.file}", lender.data)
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
        sampling = _sampling(model, spec, choices)
        first_draws = ceil(FIRST_DRAWS * max(1, 4 / sampling.chains))
        lengths = Lengths(
            sampling.chains, sampling.warmup, sampling.draws or first_draws, sampling.thin
        )
        source: Dataset | Capture = captures.get(each, dataset)
        if spec.data:
            own, code = (
                model.model_copy(update={"data": spec.data}),
                mentions_of(project.root, [spec], ()),
            )
            source = load_dataset(project, own, None, code, capturer.load_r, partial=True)
        inits = load_inits(project, model.inits), load_inits(project, spec.inits)
        try:
            check_size(lengths.iterations * least_scalars)
            port = port_of(model, spec, source, inits)
        except InputError as error:
            raise project.refuse(where, str(error)) from None
        request = FitRequest(
            port,
            lengths,
            None if sampling.draws else sampling.ess or target_ess(tolerance),
            sampling.time_limit,
            [choices.seed, zlib.crc32(name.encode()), zlib.crc32(each.encode())],
        )
        runtime = runtime_of(spec.engine, tuple(model.r_packages))
        digests = {file: file_digest(project.root / file) for file in files[each]}
        values = source.data if isinstance(source, Capture) else dict(source.values)
        own_data = None if source is dataset else OwnData(spec.file, values)
        candidates[each] = Candidate(
            spec, request, runtime, project.root, digests, own_data, captures.get(each)
        )
    return ModelPlan(name, project.root, model, dataset, coords, tolerance, candidates, notes)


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


def _files(
    project: Project, where: str, spec: schema.ImplementationSpec, capture: Capture | None
) -> tuple[str, ...]:
    if capture:  # its data has been read already
        code = needed_files(project.root, filter(None, [split_choice(spec.file)[0], capture.file]))
        return tuple(
            name for name in code if Path(name).suffix.lower() in CODE or name == capture.file
        )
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
