"""Write a run's pages."""

from pathlib import Path

from harness.records import Run
from harness.report.words import headline


def write_pages(run: Run, folder: Path, *, redraw: bool = False) -> None:
    for name in ("index.html", "summary.md"):
        (folder / name).write_text(headline(run))
