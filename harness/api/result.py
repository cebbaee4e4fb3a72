"""A stored run, as Python sees it."""

import html
import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich.console import Console

from harness.core.errors import InputError, suggest
from harness.report.terminal import WIDE, screen
from harness.runs.folder import read_run
from harness.runs.records import Run
from harness.runs.tables import load_table
from harness.verdict.ledger import Verdict

if TYPE_CHECKING:
    import xarray as xr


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


def stored(out: PathLike | None, write: Callable[[Path], object]) -> Result:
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
