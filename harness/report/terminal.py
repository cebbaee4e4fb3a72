"""A run on one screen: the verdicts first, then the key parameters."""

from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from harness.report import phrases, words
from harness.report.words import fixed, printable, rounded
from harness.runs.records import Implementation, Model, Run
from harness.verdict.ledger import EXACT

WIDE = 110  # columns
MAX_ROWS = 20
COLOURS = {
    "agree": "green",
    "differ": "red",
    "inconclusive": "yellow",
    "failed": "magenta",
    "expected": "cyan",
}


def screen(run: Run, folder: Path | None = None, width: int = WIDE) -> Iterator[RenderableType]:
    yield _text(words.headline(run) + "\n", "bold")
    yield _verdicts(run)
    findings = [
        line for name, model in run.models.items() for line in _findings(name, model, folder)
    ]
    if findings:
        yield Text("\n").join([Text(), *findings])
    if any(model.parameters for model in run.models.values()):
        yield Padding(_parameters(run, width >= 100), (1, 0, 0, 0), expand=False)
    if folder:
        yield _text(f"\nReport: {folder / 'index.html'}")


def _verdicts(run: Run) -> Table:
    sampled = any(model.scalars for model in run.models.values())
    figures = ["±sd", "ESS", "R-hat", "Div", "ESS/s", "Time"] if sampled else []
    table = _table(["Model (data)", "Verdict", "Evidence"], figures)
    for title, model in run.models.items():
        table.add_row(_text(title, "bold"), _text(f"({model.dataset})", "bold"))
        for name, each in model.implementations.items():
            verdict = _text(words.verdict_label(each), COLOURS[phrases.tone(each)])
            evidence = _text("+".join(each.evidence) or words.MISSING)
            table.add_row(
                _text(f"  {name}"), verdict, evidence, *(_figures(each) if sampled else ())
            )
    return table


def _figures(each: Implementation) -> list[str]:
    seconds = each.total_seconds
    return [
        phrases.rounded_up(each.resolution),
        fixed(each.ess_bulk, 0),
        fixed(each.r_hat, 3),
        fixed(each.divergences, 0),
        rounded(each.ess_per_second),
        "reused" if each.reused else f"{seconds:.1f} s" if seconds else words.MISSING,
    ]


def _findings(title: str, model: Model, folder: Path | None) -> Iterator[Text]:
    for each in phrases.remarks(model):
        subject = f"{title}/{each.implementation}" if each.implementation else title
        log = f" Log: {folder / each.log}" if folder and each.log else ""
        yield _text(f"{subject}: ", "bold") + _text(each.text + log)


def _parameters(run: Run, wide: bool) -> Table:
    """A lone model gets a row for each fit. Several get two scalars each, from the best source."""
    several = len(run.models) > 1
    gaps = ["Gap: sds", "MCSEs", "Overlap"] if wide and not several else []
    table = _table(["Parameter", "From"], ["Mean", "MCSE", "sd", "Median", "95% interval", *gaps])
    for title, model in run.models.items():
        agreeing = [name for name, each in model.implementations.items() if each.verdict == "agree"]
        room = 2 if several else max(2, MAX_ROWS // len(model.implementations))
        for scalar, estimates in list(model.parameters.items())[:room]:
            leader = next(name for name in (EXACT, *agreeing, *estimates) if name in estimates)
            places = words.decimals_for(estimates)
            for name in [leader] if several else dict.fromkeys([leader, *estimates]):
                each = estimates[name]
                table.add_row(
                    _text("" if name != leader else f"{title} {scalar}" if several else scalar),
                    _text(name.removesuffix(" posterior")),
                    fixed(each.mean, places) + (" " if each.mean_reliable else "*"),
                    fixed(each.mcse or None, places + 1),
                    *(fixed(value, places) for value in (each.sd, each.median)),
                    f"{fixed(each.lower, places)} to {fixed(each.upper, places)}",
                    *(_gap(model, scalar, name, leader) if gaps else ()),
                )
                if not each.mean_reliable:
                    table.caption = "* The draws cannot estimate this mean."
    return table


def _gap(model: Model, scalar: str, name: str, leader: str) -> list[str]:
    """How far this fit's mean is from that of its scalar's first row."""
    for pair in model.pairs:
        if {pair.first, pair.second} == {name, leader}:
            gap, sign = pair.parameters[scalar], 1 if pair.first == name else -1
            sds, errors = (x and sign * x for x in (gap.difference_sd, gap.difference_mcse))
            return [fixed(sds, 2), fixed(errors, 1), fixed(gap.overlap, 2)]
    return []


def _table(names: list[str], figures: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for name in names:
        table.add_column(name, overflow="fold")
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _text(text: str, style: str = "") -> Text:
    """Users' text, which Rich must not read as markup."""
    return Text(printable(text), style)
