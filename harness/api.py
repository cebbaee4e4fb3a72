"""The harness from Python: in scripts, notebooks and tests."""

import html
import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console

from harness.core.errors import InputError, suggest
from harness.core.folders import file_name
from harness.report.terminal import WIDE, screen
from harness.runs.folder import read_run
from harness.runs.records import Run
from harness.runs.tables import load_table
from harness.verdict.ledger import Verdict

if TYPE_CHECKING:
    import xarray as xr

    from harness.tasks.queue import Resources
    from harness.workflows.schedule import Source

PathLike = str | os.PathLike[str]


class Result:
    """A stored run. `Result(folder)` opens one."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).resolve()
        self.summary: Run = read_run(self.folder)

    @property
    def ok(self) -> bool:
        """Whether everything is as expected, which is the command line's exit status 0."""
        return self.summary.exit_status == 0

    @property
    def verdict(self) -> Verdict:
        """The gravest verdict of any model."""
        gravity = ["agree", "inconclusive", "failed", "differ"]
        return max((model.verdict for model in self.summary.models.values()), key=gravity.index)

    @property
    def fits(self) -> pd.DataFrame:
        """A row for each implementation: its verdict, diagnostics and times."""
        return load_table(self.folder / "fits.csv")

    @property
    def parameters(self) -> pd.DataFrame:
        """A row for each implementation and scalar."""
        return self._table("parameters.csv")

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair of implementations and scalar."""
        return self._table("pairs.csv")

    def draws(self, implementation: str, model: str | None = None) -> "xr.DataTree":
        """One fit as an ArviZ object. `model` may be left out of a run of one."""
        import xarray as xr

        files = {
            f"{title}/{name}" if model or len(self.summary.models) > 1 else name: each.draws
            for title, stored in self.summary.models.items()
            for name, each in stored.implementations.items()
            if each.draws
        }
        wanted = f"{model}/{implementation}" if model else implementation
        if wanted not in files:
            raise InputError(f"There are no draws of '{wanted}'. {suggest(wanted, files)}")
        return xr.load_datatree(self.folder / files[wanted], engine="h5netcdf")

    def __bool__(self) -> bool:
        """So that a bare `assert harness.compare(...)` cannot pass by accident."""
        return self.ok

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=WIDE, force_jupyter=False).print(
            *screen(self.summary, self.folder), sep="\n"
        )
        return text.getvalue()

    def _repr_html_(self) -> str:
        page = html.escape((self.folder / "index.html").read_text(encoding="utf-8"))
        style = "width: 100%; height: 40rem; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _table(self, name: str) -> pd.DataFrame:
        paths = (self.folder / model.folder / name for model in self.summary.models.values())
        tables = [load_table(path) for path in paths if path.exists()]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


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
    **named: object,
) -> Result:
    """Do what `harness run` does, for a manifest's model or for two or more sources.

    Without `out`, the files last as long as the result.
    """
    from harness.project.planner import Choices
    from harness.workflows.run import run_models

    if seed < 0:
        raise InputError("The seed must be at least 0.")
    resources = _resources(jobs, fresh, scheduler)
    with _asked(sources, named, model, manifest, variables, rename, inits) as (source, models):
        choices = Choices(models, _names(engines), seed, _path(data), preset, {**(sampling or {})})
        command = f"harness.run({', '.join(map(repr, models or '…'))}, seed={seed})"
        return _stored(
            out, lambda to: run_models(source, choices, resources, to, command, _path(baseline))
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
    **named: object,
) -> Result:
    """Do what `harness check` does."""
    from harness.project.planner import Choices
    from harness.workflows.check import check_models

    resources = _resources(jobs, fresh)
    with _asked(sources, named, model, manifest, variables, rename, inits) as (source, models):
        choices = Choices(models, _names(engines), data=_path(data))
        return _stored(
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
    asked = _names(variables), tolerance, _renames(rename)
    return _stored(out, lambda to: compare_fits(sources, to, command, *asked))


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


def _resources(jobs: int | None, fresh: bool, scheduler: str | None = None) -> "Resources":
    from harness.tasks.queue import Resources

    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1.")
    return Resources(jobs, fresh, scheduler)


@contextmanager
def _asked(
    sources: Sequence[Any],
    named: Mapping[str, object],
    model: str | Sequence[str],
    manifest: PathLike | None,
    variables: Sequence[str],
    rename: Mapping[str, str],
    inits: PathLike | None,
) -> Iterator[tuple["Source", tuple[str, ...]]]:
    """What to plan from, and the names of the models. One source alone names models."""
    from harness.project.comparison import Comparison, name_files

    if not named and len(sources) < 2 and all(isinstance(s, str | list | tuple) for s in sources):
        if variables or rename or inits:
            raise InputError(
                "variables, rename and inits go with sources. A manifest has keys for them."
            )
        yield _path(manifest), _names(sources[0] if sources else model)
        return
    paths = {id(s): os.fspath(s) for s in sources if isinstance(s, str | os.PathLike)}
    names = {file: name for name, file in name_files(list(paths.values())).items()}
    given = {
        names[paths[id(s)]] if id(s) in paths else f"model {at}": s
        for at, s in enumerate(sources, 1)
    }
    if taken := given.keys() & named.keys():
        raise InputError(f"Two sources would be called '{taken.pop()}'.")
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        files = {
            name: _as_file(name, each, Path(folder)) for name, each in {**given, **named}.items()
        }
        yield Comparison(files, _names(variables), _renames(rename), _path(inits)), ()


def _as_file(name: str, source: object, folder: Path) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if hasattr(source, "free_RVs"):
        from harness.engines.pymc.live import write_model

        return write_model(name, source, folder)
    from harness.formats.arviz import write_netcdf
    from harness.formats.draws import as_draws

    write_netcdf(as_draws(source, name), path := folder / f"{file_name(name)}.nc")
    return str(path)


def _renames(rename: Mapping[str, str]) -> list[str]:
    return [f"{old}={new}" for old, new in rename.items()]


def _stored(out: PathLike | None, write: Callable[[Path], object]) -> Result:
    if out is not None:
        write(Path(out))
        return Result(out)
    folder = Path(tempfile.mkdtemp(prefix="harness-"))
    try:
        write(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    result = Result(folder)
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
