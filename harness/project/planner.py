"""Turn a manifest and a user's choices into a checked request for each implementation."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from math import ceil, prod
from pathlib import Path
from typing import Any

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
from harness.project.candidates import Candidate, port_of
from harness.project.capturing import Capturer
from harness.project.choices import Choices, Chosen, choose
from harness.project.dataset import Dataset, load_dataset, load_inits
from harness.project.manifest import Project
from harness.project.mentions import mentions_of
from harness.project.own_data import OwnData
from harness.project.simulation import data_pair, on_one_simulation
from harness.project.sources import CODE, needed_files
from harness.runs.records import DataPair
from harness.scripts.capture import Capture
from harness.scripts.text import split_choice
from harness.verdict.ledger import REFERENCES

FIRST_DRAWS = 1000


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
        pairs = map(dict, combinations(self.candidates.items(), 2))
        found = (data_pair(pair, self.dataset) for pair in pairs)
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
    capturer = capturer or Capturer(project.root, None)
    chosen = choose(project, choices, capturer)
    return [_plan_model(project, name, each, choices, capturer) for name, each in chosen.items()]


def _plan_model(
    project: Project, name: str, chosen: Chosen, choices: Choices, capturer: Capturer
) -> ModelPlan:
    model, key, specs = project.manifest.models[name], f"models.{name}", chosen.specs
    if not specs:
        why = "It has none of the chosen implementations. To leave it out, use --model."
        return ModelPlan(name, project.root, model, Dataset("", {}), {}, TOLERANCE, {}, [why])
    for setting, file in model.hook_files.items():
        _exists(project, f"{key}.{setting}", file)
    project.require_known(f"{key}.exchangeable", chain(*model.exchangeable), model.variables)
    project.require_known(f"{key}.dims", model.dims, model.variables)
    captures, notes = on_one_simulation(chosen.captures)
    notes += [note for n, each in captures.items() if (note := _passed_over(n, each))]
    files = {
        each: _files(project, f"{key}.implementations.{each}", spec, captures.get(each))
        for each, spec in specs.items()
    }
    dataset = _shared_data(project, model, replace(chosen, captures=captures), choices, capturer)
    if choices.data:  # published figures belong to the data they came from
        model = model.model_copy(update={"published": []})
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
        sampling = choices.sampling_of(model, spec)
        first_draws = ceil(FIRST_DRAWS * max(1, 4 / sampling.chains))
        lengths = Lengths(
            sampling.chains, sampling.warmup, sampling.draws or first_draws, sampling.thin
        )
        source = captures.get(each) or _own_data(project, model, spec, capturer) or dataset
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


def _passed_over(name: str, capture: Capture) -> str:
    failures = [f"{why.rstrip('.'):.150}" for why in dict.fromkeys(capture.passed_over)]
    more = f"; and {len(failures) - 3} more" * (len(failures) > 3)
    return f"{name} was captured without what failed: {'; '.join(failures[:3])}{more}." * bool(
        failures
    )


def _shared_data(
    project: Project, model: schema.ModelSpec, chosen: Chosen, choices: Choices, capturer: Capturer
) -> Dataset:
    if chosen.captures and not (model.data or choices.data):
        return Dataset("scripts' own", chosen.lent_data(model.indices))
    specs = (model.implementations | chosen.specs).items()
    readers = [s for name, s in specs if s.engine and not s.data and name not in chosen.captures]
    code = mentions_of(project.root, readers, model.hook_files.values())
    return load_dataset(project, model, choices.data, code, capturer.load_r)


def _own_data(
    project: Project, model: schema.ModelSpec, spec: schema.ImplementationSpec, capturer: Capturer
) -> Dataset | None:
    if not spec.data:
        return None
    own, code = model.model_copy(update={"data": spec.data}), mentions_of(project.root, [spec], ())
    return load_dataset(project, own, None, code, capturer.load_r, partial=True)


def _check_keys(
    project: Project, where: str, model: schema.ModelSpec, spec: schema.ImplementationSpec
) -> None:
    if (options := ENGINES[spec.engine].options) is not None:
        project.require_known(f"{where}.options", spec.options, options)
    project.require_known(f"{where}.derive", spec.derive, model.variables)
    for variable, text in spec.derive.items():
        try:
            Formula(text)
        except InputError as error:
            raise project.refuse(f"{where}.derive.{variable}", str(error)) from None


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
    project.require_known(f"{key}.coords", model.coords, dims)
    named = [source for source in model.coords.values() if isinstance(source, str)]
    project.require_known(f"{key}.coords", named, dataset.labels)
    coords: dict[str, list[Any]] = {d: dataset.labels[d] for d in dims if d in dataset.labels}
    for dim, source in model.coords.items():
        coords[dim] = dataset.labels[source] if isinstance(source, str) else source
    return coords


def _exists(project: Project, key: str, file: str) -> None:
    path = project.root / file
    if not path.exists():
        neighbours = [found.name for found in path.parent.glob("*")]
        raise project.refuse(key, f"there is no file {file}. {suggest(path.name, neighbours)}")
