"""The commands."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Argument, Exit, Option, Typer

from harness.cli import options, upkeep
from harness.cli.options import Data, Engines, Fresh, Jobs, Manifest, Models, Out, Seed, split
from harness.core.errors import InputError

if TYPE_CHECKING:
    from harness.runs.records import Run
    from harness.workflows.schedule import Source

LATEST = Path("reports/latest")

app = Typer(
    help="Tell whether ports of a Bayesian model are the same model.",
    epilog="Exit status: 0 as expected, 1 differs, 2 bad input, 3 inconclusive or failed.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def run(
    files: options.Files = None,
    model: Models = None,
    engine: Engines = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    out: Out = LATEST,
    data: Data = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="Settings from the manifest.")
    ] = None,
    fresh: Fresh = False,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Test against this too.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Fit on Dask.")] = None,
    chains: Annotated[int | None, Option(min=1, max=1000, help="[default: 4]")] = None,
    warmup: Annotated[int | None, Option(min=0, help="[default: 1000]")] = None,
    draws: Annotated[int | None, Option(min=1, help="Fix the draws in each chain.")] = None,
    time_limit: Annotated[
        float | None, Option(min=0.1, metavar="SECONDS", help="For each fit. [default: 300]")
    ] = None,
    memory_limit: Annotated[
        float | None, Option(min=0.01, metavar="GB", help="For each fit. [default: 80% of memory]")
    ] = None,
    manifest: Manifest = None,
    variable: options.Variables = None,
    rename: options.Renames = None,
    inits: options.Inits = None,
    argument: options.Arguments = None,
    index: options.Indices = None,
    save: options.Save = False,
) -> None:
    """Fit every implementation, compare the fits and write a report."""
    from harness.cli.progress import showing_progress
    from harness.project.choices import Choices
    from harness.tasks.queue import Resources
    from harness.workflows.run import run_models

    source = _source(files, manifest, variable, rename, inits, argument, index, save)
    sampling = {"chains": chains, "warmup": warmup, "draws": draws, "time_limit": time_limit}
    choices = Choices(split(model), split(engine), seed, data, preset, sampling)
    with showing_progress() as watcher:
        resources = Resources(jobs, fresh, scheduler, memory_limit, watcher)
        result = run_models(source, choices, resources, out, _command(), baseline)
    _conclude(result, out)


@app.command()
def check(
    files: options.Files = None,
    model: Models = None,
    engine: Engines = None,
    data: Data = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Store the run and its report.")] = None,
    manifest: Manifest = None,
    variable: options.Variables = None,
    rename: options.Renames = None,
    inits: options.Inits = None,
    argument: options.Arguments = None,
    index: options.Indices = None,
    save: options.Save = False,
) -> None:
    """Compare log densities only, which takes seconds."""
    from harness.cli.progress import showing_progress
    from harness.project.choices import Choices
    from harness.tasks.queue import Resources
    from harness.workflows.check import check_models

    source = _source(files, manifest, variable, rename, inits, argument, index, save)
    choices = Choices(split(model), split(engine), data=data)
    with showing_progress() as watcher:
        result = check_models(
            source, choices, Resources(jobs, fresh, watcher=watcher), out, _command()
        )
    _conclude(result, out)


@app.command()
def compare(
    fits: Annotated[list[Path], Argument(help="Files, or folders of one fit's files.")],
    out: Out = Path("reports/compare"),
    variable: options.Variables = None,
    rename: options.Renames = None,
    tolerance: Annotated[float | None, Option(help="In posterior sds. [default: 0.3]")] = None,
) -> None:
    """Compare existing draws. No engine is started."""
    from harness.workflows.compare import compare_fits, name_paths

    asked = split(variable), tolerance, split(rename)
    _conclude(compare_fits(name_paths(fits), out, _command(), *asked), out)


@app.command()
def report(folder: Annotated[Path, Argument(metavar="DIR")] = LATEST) -> None:
    """Rebuild the report from a stored run."""
    from harness.report.pages import write_pages
    from harness.runs.folder import read_run

    stored = read_run(folder)
    write_pages(stored, folder, redraw=True)
    _conclude(stored, folder)


@app.command()
def baseline(
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="A stored run. [default: run the models now]")
    ] = None,
    out: Annotated[Path, Option(metavar="FILE")] = Path("reports/baseline.json"),
    model: Models = None,
    engine: Engines = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    data: Data = None,
    manifest: Manifest = None,
) -> None:
    """Record the posteriors, for `run --baseline` to test against."""
    from harness.workflows.baseline import record_baseline

    if folder and (engine or jobs or data or manifest or seed != 1):
        raise InputError(f"{folder} is a finished run, so only --model and --out apply to it.")
    if folder is None:
        try:
            run(None, model, engine, seed, jobs, LATEST, data, manifest=manifest)
        except Exit as end:
            if end.exit_code:
                print("No baseline was recorded.")
                raise
    names = () if "all" in split(model) else split(model)
    whole_project = not (folder or names or manifest)
    print(record_baseline(folder or LATEST, out, names, whole_project=whole_project))


app.command("list")(upkeep.list_models)
app.command()(upkeep.init)
app.command()(upkeep.doctor)
app.add_typer(upkeep.data, name="data")
app.add_typer(upkeep.cache, name="cache")


def _source(
    files: list[str] | None,
    manifest: Path | None,
    variable: list[str] | None,
    rename: list[str] | None,
    inits: Path | None,
    argument: list[str] | None,
    index: list[str] | None,
    save: bool,
) -> "Source":
    from harness.project.comparison import Comparison, name_files
    from harness.project.manifest import NAME

    if not files:
        if variable or rename or inits or argument or index or save:
            raise InputError(
                "--variable, --rename, --inits, --argument, --index and --save go with files to "
                "compare. A manifest has keys for them."
            )
        return manifest
    if manifest:
        raise InputError("Give files to compare or --manifest, and not both.")
    named = [file for file in files if save and file.endswith(".toml")]  # as in `--save mine.toml`
    target = Path(named[0] if named else NAME) if save else None
    compared = name_files([file for file in files if file not in named])
    return Comparison(
        compared, split(variable), split(rename), inits, argument or (), target, split(index)
    )


def _command() -> str:
    return shlex.join(["harness", *sys.argv[1:]])


def _conclude(result: "Run", folder: Path | None = None) -> NoReturn:
    from rich.console import Console

    from harness.report.terminal import WIDE, screen

    class Terminal(Console):
        def on_broken_pipe(self) -> None:
            """After `| head`, keep the verdict's status. Rich would exit 1, which means differ."""
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    console = Terminal(width=None if sys.stdout.isatty() else WIDE)
    for part in screen(result, folder, console.width):
        console.print(part)
    raise Exit(result.exit_status)
