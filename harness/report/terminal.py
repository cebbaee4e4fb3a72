"""A run on one screen: the verdicts first, then the key parameters."""

from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from harness.records import EXACT, Implementation, Model, Run
from harness.report import words
from harness.report.words import fixed, printable, rounded

COLOURS = {"agree": "green", "differ": "red", "inconclusive": "yellow", "failed": "magenta"}


def screen(run: Run, folder: Path | None = None) -> Iterator[RenderableType]:
    yield _text(words.headline(run), "bold")
    yield _verdicts(run)
    for title, model in run.models.items():
        yield from _findings(title, model, folder)
    if any(model.parameters for model in run.models.values()):
        yield _parameters(run)
    if folder:
        yield _text(f"Report: {folder / 'index.html'}")


def _verdicts(run: Run) -> Table:
    sampled = any(model.scalars for model in run.models.values())
    figures = ["±sd", "ESS", "R-hat", "Div.", "ESS/s", "Seconds"] if sampled else []
    table = _table(["Model (data)", "Verdict"], figures)
    for title, model in run.models.items():
        table.add_row(_text(title, "bold"), _text(f"({model.dataset})", "bold"))
        for name, each in model.implementations.items():
            colour = "cyan" if each.as_expected and each.expect == "differ" else _colour(each)
            verdict = _text(words.verdict_label(each), colour)
            table.add_row(_text(f"  {name}"), verdict, *(_figures(each) if sampled else ()))
    return table


def _figures(each: Implementation) -> list[str]:
    seconds = sum(time for phase, time in each.seconds.items() if phase != "cpu")
    return [
        fixed(each.resolution, 2),
        fixed(each.ess_bulk, 0),
        fixed(each.r_hat, 3),
        fixed(each.divergences, 0),
        rounded(each.ess_per_second),
        "reused" if each.reused else fixed(seconds or None, 1),
    ]


def _findings(title: str, model: Model, folder: Path | None) -> Iterator[Text]:
    for name, each in model.implementations.items():
        if each.verdict != "agree" or not each.as_expected:
            log = f" Log: {folder / each.log}" if folder and each.log and not each.draws else ""
            yield _text(f"{title}/{name}: ", "bold") + _text(words.finding(each) + log)
    for note in model.unsettled + model.notes:
        yield _text(f"{title}: ", "bold") + _text(note)


def _parameters(run: Run) -> Table:
    """A lone model gets a row for each fit. Several get two scalars each, from the best source."""
    table = _table(["Parameter", "From"], ["Mean", "MCSE", "sd", "Median", "95% interval"])
    marked = False
    for title, model in run.models.items():
        several = len(run.models) > 1
        for scalar, estimates in list(model.parameters.items())[: 2 if several else None]:
            agreeing = [n for n, each in model.implementations.items() if each.verdict == "agree"]
            shown = [n for n in (EXACT, *agreeing, *estimates) if n in estimates][:1]
            places = words.decimals_for(estimates)
            for row, name in enumerate(shown if several else estimates):
                each = estimates[name]
                marked |= not each.mean_reliable
                table.add_row(
                    _text("" if row else f"{title} {scalar}" if several else scalar),
                    _text(name.removesuffix(" posterior")),
                    fixed(each.mean, places) + ("" if each.mean_reliable else "*"),
                    fixed(each.mcse or None, places + 1),
                    *(fixed(value, places) for value in (each.sd, each.median)),
                    f"{fixed(each.lower, places)} to {fixed(each.upper, places)}",
                )
    table.caption = "* The draws cannot estimate this mean." if marked else None
    return table


def _table(names: list[str], figures: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    for name in names:
        table.add_column(name, overflow="fold")
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _colour(each: Implementation) -> str:
    return COLOURS["differ" if each.verdict == "agree" and not each.as_expected else each.verdict]


def _text(text: str, style: str = "") -> Text:
    """Users' text, which Rich must not read as markup."""
    return Text(printable(text), style)
