"""Compare draws that already exist. No engine is started."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.checks.protocol import Scope
from harness.core.columns import variable_of
from harness.core.contrast import FALSE_ALARMS
from harness.core.draws import Draws
from harness.core.errors import InputError, suggest
from harness.core.layout import Layout, align
from harness.core.naming import Naming
from harness.engines.lengthening import TOLERANCE
from harness.formats.draws import as_draws, read_draws
from harness.project.matching import MAX_FITS, MODEL, parse_renames, renamed
from harness.runs.folder import PREVIOUS, owned_files, writing_run
from harness.runs.records import Implementation, Model, Run
from harness.tasks.cache import content_digest
from harness.verdict.ledger import REFERENCES, Entrant
from harness.workflows.assess import assess
from harness.workflows.brief import Brief
from harness.workflows.publish import new_run, publish


def name_paths(paths: Sequence[Path]) -> dict[str, Path]:
    """Name each after its stem, and after its folder as well where stems are the same."""
    stems = [path.resolve().name if path.is_dir() else Path(path.stem).name for path in paths]
    stems = [stem.removesuffix(".json") for stem in stems]
    named: dict[str, Path] = {}
    for path, stem in zip(paths, stems, strict=True):
        if any(path.resolve() == other.resolve() for other in named.values()):
            raise InputError(f"{path} is given twice. Draws always agree with themselves.")
        options = [f"{path.resolve().parent.name}/{stem}", path.name, str(path)]
        if stems.count(stem) > 1:
            parents = [
                p.resolve().parent.name for p, s in zip(paths, stems, strict=True) if s == stem
            ]
            options = options[len(set(parents)) < len(parents) :]
            stem = next(option for option in options if option not in named)
        named[stem] = path
    return named


def compare_fits(
    sources: Mapping[str, object],
    out: Path,
    command: str,
    variables: Sequence[str] = (),
    tolerance: float | None = None,
    renames: Sequence[str] = (),
) -> Run:
    """Each source is a path, or draws in memory."""
    started = time.time()
    for source in sources.values():
        if isinstance(source, Path) and _was_written_to(out, source):
            raise InputError(f"{source} is part of the run in {out}. Choose another --out.")
    with writing_run(out) as folder:
        if not 2 <= len(sources) <= MAX_FITS:
            raise InputError(f"Give from 2 to {MAX_FITS} fits to compare, not {len(sources)}.")
        if reserved := sources.keys() & {*REFERENCES}:
            raise InputError(f"The name '{reserved.pop()}' is reserved.")
        if tolerance is not None and not 0 < tolerance <= 1:
            raise InputError(f"The tolerance must be above 0 and at most 1, not {tolerance}.")
        fits = {
            n: read_draws(s) if isinstance(s, Path) else as_draws(s, n) for n, s in sources.items()
        }
        own = renamed(parse_renames(renames), {name: fit.values for name, fit in fits.items()})
        layout = align(
            {name: _chosen(name, fit, own[name], variables) for name, fit in fits.items()}
        )
        if layout.misfits:
            raise InputError(next(iter(layout.misfits.values())))
        if strangers := [name for name in sources if name not in layout.fits]:
            raise InputError(f"{strangers[0]} has no variable in common with any other fit.")
        (folder / MODEL).mkdir()
        model = assess(_brief(layout, tolerance or TOLERANCE), layout, folder / MODEL)
        run = new_run({MODEL: model}, command, started)
        publish(run, folder)
    return run


def _brief(layout: Layout, tolerance: float) -> Brief:
    """Fits that begin with the same draws are copies."""
    entrants = {
        name: Entrant(content_digest([array[0, :50] for _, array in sorted(fit.values.items())]))
        for name, fit in layout.fits.items()
    }
    variables = tuple(dict.fromkeys(name for own in layout.reported.values() for name in own))
    record = Implementation(engine="draws", verdict="inconclusive", sampler="stored draws")
    model = Model(
        dataset="supplied draws",
        folder=MODEL,
        tolerance=tolerance,
        implementations=dict.fromkeys(layout.fits, record),
    )
    return Brief(MODEL, Scope(entrants, variables, tolerance, ("draws",), FALSE_ALARMS), model)


def _was_written_to(out: Path, source: Path) -> bool:
    return any((out / name).resolve() == source.resolve() for name in owned_files(out)) or (
        source.resolve().is_relative_to((out / PREVIOUS).resolve())
    )


def _chosen(name: str, draws: Draws, rename: dict[str, str], variables: Sequence[str]) -> Draws:
    if rename:
        new = Naming.of(list(rename), rename, {}, []).translate(draws)
        gone = {variable_of(old) for old in rename.values()}
        kept = {variable: array for variable, array in draws.values.items() if variable not in gone}
        draws = replace(draws, values=kept | new.values, dims=draws.dims | new.dims)
    for variable in variables:
        if variable not in draws.values:
            raise InputError(f"{name} has no '{variable}'. {suggest(variable, draws.values)}")
    return replace(draws, values={v: draws.values[v] for v in variables or draws.values})
