"""Write a run's pages from its stored files."""

from collections import Counter
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.report import markdown, phrases, words
from harness.report.scalars import expected_to_differ
from harness.report.view import View, as_published
from harness.runs.curves import BAND_ERRORS, CURVES
from harness.runs.files import replace_text
from harness.runs.records import Run
from harness.verdict.ledger import EXACT


def write_pages(run: Run, folder: Path, *, redraw: bool = False) -> None:
    views = [
        View(name, f"model-{number}", model, folder / model.folder)
        for number, (name, model) in enumerate(run.models.items(), start=1)
    ]
    if redraw:
        from harness.report.figures import draw_standard  # Matplotlib is slow to import

        for view in views:
            if view.scalars and (view.folder / CURVES).exists():
                draw_standard(view.model, view.folder)
    fits = [fit for model in run.models.values() for fit in model.implementations.items()]
    template = _templates().get_template("index.html")
    page = template.render(
        run=run,
        views=views,
        columns=[name for name, _ in Counter(name for name, _ in fits).most_common()],
        reused=any(each.reused for _, each in fits),
    )
    replace_text(folder / "index.html", page)
    replace_text(folder / "summary.md", markdown.summary(run))


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    templates.filters |= {"fixed": words.fixed, "rounded": words.rounded}
    templates.filters |= {"as_published": as_published, "expected_to_differ": expected_to_differ}
    templates.globals |= {"words": words, "phrases": phrases}
    templates.globals |= {"EXACT": EXACT, "BAND_ERRORS": BAND_ERRORS}
    return templates
