"""A run's conclusion, for a pull request or a CI job summary."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from harness.report import phrases, words
from harness.runs.records import Model, Run


def summary(run: Run) -> str:
    blocks = [f"## {words.headline(run)}", _verdicts(run)]
    findings = [line for name, model in run.models.items() for line in _findings(name, model)]
    blocks += ["\n".join(findings)] if findings else []
    blocks += [phrases.RESOLUTION]
    blocks += [_estimates(name, model) for name, model in run.models.items() if model.parameters]
    seed = "" if run.seed is None else f", seed {run.seed}"
    origin = f"{run.command} (posterior-harness {run.harness}{seed}, {run.created})"
    return "\n\n".join([*blocks, f"From {_text(origin)}. The full report is `index.html`.\n"])


def _verdicts(run: Run) -> str:
    rows = [
        [
            *(("", "") if row else (title, model.dataset)),
            name,
            words.verdict_label(each),
            "; ".join(phrases.qualifiers(each)),
        ]
        for title, model in run.models.items()
        for row, (name, each) in enumerate(model.implementations.items())
    ]
    return _table(["Model", "Data", "Implementation", "Verdict", "Detail"], rows)


def _findings(title: str, model: Model) -> Iterator[str]:
    for each in phrases.remarks(model):
        subject = f"{title} / {each.implementation}" if each.implementation else title
        log = f" Log: {each.log}" if each.log else ""
        yield f"- **{_text(subject).strip()}** ({each.label}): {_text(each.text + log)}"


def _estimates(title: str, model: Model) -> str:
    rows = [
        ["" if row else scalar, name, *(cells[key] for key in ("mean", "mcse", "median", "ends"))]
        for scalar, estimates in model.parameters.items()
        for row, (name, cells) in enumerate(phrases.estimate_cells(estimates).items())
    ]
    table = _table(["Scalar", "From", "Mean", "MCSE", "Median", "95% interval"], rows, figures=4)
    note = f"\n\n{_text(phrases.UNRELIABLE)}" if phrases.has_unreliable_mean(model) else ""
    heading = f"Estimates for {_html(title)} ({_html(model.dataset)})"
    return f"<details><summary>{heading}</summary>\n\n{table}{note}\n\n</details>"


def _table(headings: list[str], rows: Iterable[list[str]], figures: int = 0) -> str:
    rule = ["---"] * (len(headings) - figures) + ["--:"] * figures
    lines = [headings, rule, *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", _html(text))


def _html(text: str) -> str:
    return escape(" ".join(words.printable(text).split()), quote=False)
