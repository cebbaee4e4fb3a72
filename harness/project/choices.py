"""Which models and implementations a user asks for, and what each one's file turns out to be."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from harness.core.draws import Array, Values
from harness.core.errors import InputError, suggest
from harness.engines import ENGINES
from harness.project import schema
from harness.project.capturing import Capturer
from harness.project.manifest import Project
from harness.project.recognising import STORED, engine_of, is_script
from harness.scripts.capture import Capture

Specs = dict[str, schema.ImplementationSpec]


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

    def sampling_of(
        self, model: schema.ModelSpec, spec: schema.ImplementationSpec
    ) -> schema.Sampling:
        try:
            own = schema.Sampling(**{k: v for k, v in self.sampling.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]}: {problem['msg']}.") from None
        return model.sampling.overridden(spec.sampling, own)


@dataclass(frozen=True)
class Chosen:
    """One model's implementations, each with its engine."""

    specs: Specs
    captures: dict[str, Capture]  # of those that are scripts

    def lent_data(self, indices: Collection[str]) -> Values:
        """For model files that have no other: that of the first script to pass its data by name.

        An array that may count groups from 1 is no use to Python, unless it is known to.
        """
        data = next((each.data for each in self.captures.values() if not each.sealed), {})
        engines = [ENGINES[s.engine] for n, s in self.specs.items() if n not in self.captures]
        if all(engine.counts_from for engine in engines):
            return data if engines else {}
        return {n: a for n, a in data.items() if n in indices or not _may_be_index(a)}


def _may_be_index(array: Array) -> bool:
    levels = np.unique(array)
    return array.size > 1 and np.array_equal(levels, np.arange(len(levels)) + 1)


def choose(project: Project, choices: Choices, capturer: Capturer) -> dict[str, Chosen]:
    models = project.select(choices.models)
    presets = (name for model in models.values() for name in model.presets)
    _require("preset", filter(None, [choices.preset]), presets)
    listed = {name: _with_preset(project, name, choices.preset) for name in models}
    scripts = {}
    for name, specs in listed.items():
        for each, spec in specs.items():
            has_data = bool(models[name].data or spec.data or choices.data)
            if (choices.take(each, spec) or not spec.engine) and is_script(
                project.root, spec, has_data=has_data
            ):
                scripts[name, each] = spec, choices.sampling_of(models[name], spec).time_limit
                capturer.start(*scripts[name, each])
    chosen, known = {}, []
    for name, specs in listed.items():
        captures = {n: capturer.capture(*scripts[name, n]) for n in specs if (name, n) in scripts}
        specs = {
            n: _with_engine(project, name, n, spec, captures.get(n)) for n, spec in specs.items()
        }
        known += [word for each, spec in specs.items() for word in (spec.engine, each)]
        specs = {each: spec for each, spec in specs.items() if choices.take(each, spec)}
        chosen[name] = Chosen(specs, {n: each for n, each in captures.items() if n in specs})
    _require("engine or implementation", choices.engines, known)
    return chosen


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = dict.fromkeys(known)
    for name in names:
        if name not in known:
            raise InputError(f"The chosen models have no {kind} '{name}'. {suggest(name, known)}")


def _with_preset(project: Project, name: str, preset: str | None) -> Specs:
    """A preset keeps the implementations that it lists, with its settings in place of theirs."""
    model = project.manifest.models[name]
    if preset is None:
        return dict(model.implementations)
    tunings = model.presets.get(preset, {})
    project.require_known(f"models.{name}.presets.{preset}", tunings, model.implementations)
    return {
        key: model.implementations[key].model_copy(
            update={changed: getattr(tuning, changed) for changed in tuning.model_fields_set}
        )
        for key, tuning in tunings.items()
    }


def _with_engine(
    project: Project,
    model: str,
    name: str,
    spec: schema.ImplementationSpec,
    capture: Capture | None,
) -> schema.ImplementationSpec:
    where = f"models.{model}.implementations.{name}"
    if capture and spec.engine not in ("", capture.engine):
        raise project.refuse(
            where, f"{spec.file} fits its model in {capture.engine}, not {spec.engine}."
        )
    if capture and spec.data:
        raise project.refuse(where, f"{spec.file} is a script, so it prepares its own data.")
    engine = capture.engine if capture else spec.engine or engine_of(project.root / spec.file)
    return spec.model_copy(update={"engine": engine or STORED})
