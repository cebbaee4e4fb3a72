"""The commands that look after a project and the cache, and give no verdict."""

import json
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from harness.cli.options import Jobs, Manifest
from harness.core.errors import InputError
from harness.core.folders import PACKAGE, cache_folder, own_folders

STARTER = PACKAGE / "starter"
CACHE_PARTS = {
    "results": "finished fits and comparisons",
    "builds": "compiled models and headers",
    "toolchains": "R, NIMBLE, JAGS, CmdStan and the compiler",
    "data": "fetched data",
}

data = Typer(help="Get data that a project may not ship.", no_args_is_help=True)
cache = Typer(help="Show the cache's size, or clear it.")


def list_models(manifest: Manifest = None) -> None:
    """Show the models and their implementations."""
    from harness.project.manifest import open_project
    from harness.report.words import printable

    for name, model in open_project(manifest).manifest.models.items():
        lines = [f"{name}: {model.title}" if model.title else name]
        width = max(map(len, model.implementations))
        for each, spec in model.implementations.items():
            expected = {
                "differ": "  (expected to differ)",
                "close": "  (expected to be close)",
            }.get(spec.expect, "")
            expected += "  (optional)" * spec.optional
            lines.append(f"  {each:{width}}  {spec.engine or 'any':7}  {spec.file}{expected}")
        print(printable("\n".join(lines)))


def init(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path()) -> None:
    """Start a project: one small model in every engine, and a CI workflow."""
    from harness.cli import installation

    files = [path for path in STARTER.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    # Packaging tools leave out names that begin with a dot.
    targets = {folder / str(f.relative_to(STARTER)).replace("dot-", "."): f for f in sorted(files)}
    if (folder / ".gitignore").exists():
        del targets[folder / ".gitignore"]
    source, wheel = installation.public_source(), Path(".github", installation.wheel_name())
    for target in [*targets, *[folder / wheel] * (not source)]:
        if target.exists():
            raise InputError(f"{target} already exists. Nothing was written.")
    quoted = json.dumps(source or f"./{wheel.as_posix()}").encode()
    for target, file in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.read_bytes().replace(b'"@SOURCE@"', quoted))
        print(f"Wrote {target}")
    if not source:
        installation.write_wheel(folder / wheel)
        print(f"Wrote {folder / wheel}, a copy of the harness for the workflow to install")
    print("Next: harness run" if folder == Path() else f"Next, in {folder}: harness run")


def doctor(jobs: Jobs = None) -> None:
    """Install the toolchains, and try every engine."""
    from harness.cli.progress import showing_progress
    from harness.engines import ENGINES
    from harness.tasks.queue import Resources
    from harness.workflows.doctor import try_engines

    with showing_progress() as watcher:
        findings = try_engines(STARTER, Resources(jobs, fresh=True, watcher=watcher))
    for engine, (works, finding) in findings.items():
        print(f"{'✓' if works else '✗'} {engine:7} {finding}")
    for name in (name for name, engine in ENGINES.items() if not engine.installed):
        print(f"– {name:7} is not installed. It comes with the extra [{name}].")
    print(f"Cache: {cache_folder()}")
    raise Exit(0 if all(works for works, _ in findings.values()) else 3)


@data.command()
def fetch(
    mirror: Annotated[str | None, Option(metavar="URL", help="Fetch from here instead.")] = None,
    manifest: Manifest = None,
) -> None:
    """Download the manifest's data files and verify their checksums."""
    from harness.project import downloads
    from harness.project.manifest import open_project

    print(f"The data is in {downloads.fetch(open_project(manifest), mirror)}")


@cache.callback(invoke_without_command=True)
def show(context: Context) -> None:
    if context.invoked_subcommand is None:
        from harness.tasks.cache import size

        print(cache_folder())
        for part, content in CACHE_PARTS.items():
            print(f"{size(*own_folders(part)) / 1e6:9,.0f} MB  {content}")


@cache.command()
def clear(
    everything: Annotated[
        bool, Option("--all", help="The toolchain and fetched data too.")
    ] = False,
) -> None:
    """Remove finished fits and compiled models."""
    for part in CACHE_PARTS if everything else ("results", "builds"):
        for folder in own_folders(part):
            shutil.rmtree(folder, ignore_errors=True)
        print(f"Cleared {CACHE_PARTS[part]}")
