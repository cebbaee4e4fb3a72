"""Make the manifest that files given without one imply."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from harness.core.errors import FitError, InputError, suggest
from harness.engines.listing import list_variables
from harness.project import schema
from harness.project.capturing import Capturer
from harness.project.choices import Choices
from harness.project.manifest import NAME, Project
from harness.project.matching import MAX_FITS, MODEL, Offer, match
from harness.project.planner import ModelPlan, plan
from harness.scripts.text import SUFFIXES, split_choice
from harness.tasks.queue import Queue


@dataclass(frozen=True)
class Comparison:
    """Scripts, model files and stored draws by name, and what the user says of them."""

    files: Mapping[str, str]
    variables: Sequence[str] = ()
    renames: Sequence[str] = ()
    inits: Path | None = None
    arguments: Sequence[str] = ()
    save: Path | None = None
    indices: Sequence[str] = ()


def name_files(references: Sequence[str]) -> dict[str, str]:
    """Each after its stem, or else its file's name, or else its path."""

    def forms(reference: str) -> list[str]:
        path = Path(split_choice(reference)[0]).absolute()
        return [path.name if path.is_dir() else path.stem, Path(reference).name, reference]

    every = list(map(forms, references))
    paths = [os.path.realpath(each) for each in references]
    if twice := [
        each for each, path in zip(references, paths, strict=True) if paths.count(path) > 1
    ]:
        raise InputError(f"{twice[0]} is given twice. A model always agrees with itself.")
    return {
        next(
            name for at, name in enumerate(own) if [other[at] for other in every].count(name) == 1
        ): own[-1]
        for own in every
    }


def plan_comparison(asked: Comparison, choices: Choices, queue: Queue) -> ModelPlan:
    if not 2 <= len(asked.files) <= MAX_FITS:
        raise InputError(f"Give from 2 to {MAX_FITS} files to compare, not {len(asked.files)}.")
    if asked.save and asked.save.exists():
        raise InputError(f"{asked.save} already exists, so --save would replace it.")
    root = Path.cwd()
    capturer = Capturer(root, queue)
    model = schema.ModelSpec(
        variables=["unknown"],
        implementations={name: _spec(file, asked) for name, file in asked.files.items()},
        **_given(data=choices.data, inits=asked.inits, indices=list(asked.indices)),
    )
    choices = replace(choices, data=None)

    def planned(model: schema.ModelSpec) -> ModelPlan:
        manifest = schema.Manifest.model_construct(models={MODEL: model})
        return plan(Project(root / NAME, manifest), choices, capturer)[0]

    first = planned(model.model_copy(update={"variables": []}))
    found = match(_offers(first, queue), asked.renames, asked.variables)
    specs = {
        name: spec.model_copy(update=_given(rename=found.renames(name)))
        for name, spec in model.implementations.items()
    }
    model = model.model_copy(update={"variables": list(found.names), "implementations": specs})
    if asked.save:
        _save(model, asked.save)
    final = planned(model)
    return replace(final, notes=found.notes + final.notes, inferred=not asked.variables)


def _given(**keys: object) -> dict[str, Any]:
    return {
        key: str(value) if isinstance(value, Path) else value
        for key, value in keys.items()
        if value
    }


def _spec(reference: str, asked: Comparison) -> schema.ImplementationSpec:
    path = Path(split_choice(reference)[0])
    if not path.exists():
        neighbours = [each.name for each in path.parent.glob("*")]
        raise InputError(f"There is no file {path}. {suggest(path.name, neighbours)}")
    arguments = list(asked.arguments) if path.suffix.lower() in SUFFIXES else []
    return schema.ImplementationSpec(file=reference, **_given(arguments=arguments))


def _offers(model: ModelPlan, queue: Queue) -> dict[str, Offer]:
    """One that does not load is left out here, and fails in its turn."""
    tasks = {
        n: each.task(list_variables, each.request.port) for n, each in model.candidates.items()
    }
    futures = {name: queue.submit(f"{name} (variables)", task) for name, task in tasks.items()}
    done = {name: future.result() for name, future in futures.items()}
    offers = {
        name: Offer(each.value[0], each.value[1], model.candidates[name].monitors, each.value[2])
        for name, each in done.items()
        if each.value
    }
    if not offers:
        raise FitError(" ".join(f"{name}: {each.error}" for name, each in done.items()))
    return offers


def _save(model: schema.ModelSpec, target: Path) -> None:
    keys = model.model_dump(exclude_unset=True)
    for section in keys, *keys["implementations"].values():
        for key in {"data", "inits", "file"} & {*section}:
            section[key] = Path(os.path.relpath(section[key], target.parent)).as_posix()
    with target.open("xb") as file:
        tomli_w.dump({"models": {MODEL: keys}}, file)
