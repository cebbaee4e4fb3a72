"""`check`, `run`, `compare` and `assert_agree`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.api.arguments import as_names, as_path, as_renames, asked, resources_of
from harness.api.result import PathLike, Result, stored
from harness.core.errors import InputError


def run(
    *sources: object,
    model: str | Sequence[str] = "all",
    manifest: PathLike | None = None,
    engines: Sequence[str] = (),
    data: PathLike | None = None,
    seed: int = 1,
    preset: str | None = None,
    sampling: Mapping[str, float] | None = None,
    baseline: PathLike | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
    out: PathLike | None = None,
    variables: Sequence[str] = (),
    rename: Mapping[str, str] = {},
    inits: PathLike | None = None,
    indices: Sequence[str] = (),
    arguments: Sequence[str] = (),
    save: PathLike | None = None,
    **named: object,
) -> Result:
    """Do what `harness run` does, for a manifest's model or for two or more sources.

    Without `out`, the files last as long as the result.
    """
    from harness.project.choices import Choices
    from harness.workflows.run import run_models

    if seed < 0:
        raise InputError("The seed must be at least 0.")
    resources = resources_of(jobs, fresh, scheduler)
    of_sources = variables, rename, inits, indices, arguments, save
    with asked(sources, named, model, manifest, *of_sources) as (source, models):
        choices = Choices(
            models, as_names(engines), seed, as_path(data), preset, {**(sampling or {})}
        )
        command = f"harness.run({', '.join(map(repr, models or '…'))}, seed={seed})"
        return stored(
            out, lambda to: run_models(source, choices, resources, to, command, as_path(baseline))
        )


def check(
    *sources: object,
    model: str | Sequence[str] = "all",
    manifest: PathLike | None = None,
    engines: Sequence[str] = (),
    data: PathLike | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    out: PathLike | None = None,
    variables: Sequence[str] = (),
    rename: Mapping[str, str] = {},
    inits: PathLike | None = None,
    indices: Sequence[str] = (),
    arguments: Sequence[str] = (),
    save: PathLike | None = None,
    **named: object,
) -> Result:
    """Do what `harness check` does."""
    from harness.project.choices import Choices
    from harness.workflows.check import check_models

    resources = resources_of(jobs, fresh)
    of_sources = variables, rename, inits, indices, arguments, save
    with asked(sources, named, model, manifest, *of_sources) as (source, models):
        choices = Choices(models, as_names(engines), data=as_path(data))
        return stored(
            out, lambda to: check_models(source, choices, resources, to, "harness.check(...)")
        )


def compare(
    *fits: object,
    variables: Sequence[str] = (),
    tolerance: float | None = None,
    out: PathLike | None = None,
    rename: Mapping[str, str] = {},
    **named: object,
) -> Result:
    """Compare ArviZ objects, dicts of arrays shaped (chain, draw, ...), or paths of draws."""
    from harness.workflows.compare import compare_fits

    given = {f"fit {number}": fit for number, fit in enumerate(fits, start=1)}
    if taken := given.keys() & named.keys():
        raise InputError(f"Two fits would be called '{taken.pop()}'.")
    given |= named
    sources = {n: Path(f) if isinstance(f, str | os.PathLike) else f for n, f in given.items()}
    command = "harness.compare(...)"
    chosen = as_names(variables), tolerance, as_renames(rename)
    return stored(out, lambda to: compare_fits(sources, to, command, *chosen))


def assert_agree(
    *fits: object,
    variables: Sequence[str] = (),
    tolerance: float | None = None,
    out: PathLike | None = None,
    rename: Mapping[str, str] = {},
    **named: object,
) -> Result:
    """Fail a test unless these fits agree, or unless this one `Result` is as expected."""
    __tracebackhide__ = True
    if len(fits) == 1 and isinstance(fits[0], Result) and not named:
        if variables or rename or tolerance is not None or out is not None:
            raise InputError(
                "A Result has been judged already, so variables, tolerance and out cannot apply. "
                "Give them to compare(), or set them in the manifest."
            )
        result = fits[0]
    else:
        result = compare(
            *fits, variables=variables, tolerance=tolerance, out=out, rename=rename, **named
        )
    if not result.ok:
        raise AssertionError(repr(result))
    return result
