"""The report, read as its users would read it."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import shapefile
from markdown_it import MarkdownIt
from rich.console import Console
from scipy import stats

import harness
from benchmarks.chains import judged
from harness.checks.protocol import Scope
from harness.core.draws import Draws
from harness.core.layout import align
from harness.core.usercode import forgetting_imports, load_function
from harness.estimates.curves import curves_of
from harness.project import schema
from harness.project.dataset import Dataset
from harness.report import phrases, scalars
from harness.report.declared import FigureContext
from harness.report.pages import write_pages
from harness.report.palette import marks_of
from harness.report.terminal import screen
from harness.runs.records import Estimate, Implementation, Model
from harness.verdict.ledger import EXACT, Entrant
from harness.workflows.assess import assess
from harness.workflows.brief import Brief
from harness.workflows.publish import new_run

ROOT = Path(__file__).parents[1]
SHAPE = (4, 1000)
SCRIPT, FORMULA, SHIFTED = "<script>alert(1)</script>", "=1+1 | $x^$", "[red]Zoë_*中*"
VARIABLE = "=é|$<script>$"
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DECLARED = """
import pandas as pd
from matplotlib.figure import Figure
from harness.report.declared import Exhibit

def figures(context):
    figure = Figure((2, 1))
    figure.add_subplot().hist(context.draws["mu"])
    yield Exhibit("Pooled", figure, f"The mean is {abs(context.draws['mu'].mean()):.0f}.")
    yield Exhibit("Data", pd.DataFrame({"<i>y": context.dataset.values["y"]}))
    raise ValueError("out of ink")

def exact(data):
    from scipy import stats
    return {"mu": stats.norm()}

def log_likelihood(data, draws):
    return -((data["y"] - draws["mu"][:, None]) ** 2) / 200
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


def page_of(folder):
    return Page((folder / "index.html").read_text("utf-8"))


def markdown_of(folder):
    return Page(MarkdownIt().enable("table").render((folder / "summary.md").read_text("utf-8")))


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=SHAPE + shape)


def curves_for(references=None, **chains):
    fits = {name: Draws({"x": each}) for name, each in chains.items()}
    _, measured = judged(fits, references and {"x": references})
    return curves_of(measured, [0], list(fits)[:1]).scalars["x"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Two fits that agree, and one whose first element is shifted."""
    fits = {name: normal(seed, 12) for seed, name in enumerate([SCRIPT, FORMULA, SHIFTED])}
    fits[SHIFTED][..., 0] += 1
    named = {name: {VARIABLE: draws} for name, draws in fits.items()}
    return harness.compare(out=tmp_path_factory.mktemp("hostile"), **named)


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """A model with every extra, and an implementation of every verdict."""
    folder = tmp_path_factory.mktemp("declared")
    (folder / "extras.py").write_text(DECLARED)
    (folder / "toy").mkdir()
    published = {"source": "A paper", "dataset": "toy-data", "scalar": "mu", "note": "A misprint."}
    spec = schema.ModelSpec(
        variables=["mu"],
        implementations={"good": {"engine": "python", "file": "good.py"}},
        published=[published | {"values": {"mean": "0.00", "sd": "2.0"}}],
        **{key: f"{folder}/extras.py:{key}" for key in ("figures", "exact", "log_likelihood")},
    )
    records = {
        "good": {"reused": True, "divergences": 7, "seconds": {"compile": 2, "sample": 1}},
        "wrong": {"expect": "differ", "because": "a planted shift"},
        "stuck": {},
        "broken": {"log": "toy/broken.log"},
    }
    model = Model(
        dataset="toy-data",
        folder="toy",
        unsettled=["The baseline lacks this model."],
        implementations={
            name: Implementation(engine="python", verdict="failed", **fields)
            for name, fields in records.items()
        },
    )
    chains = {"good": normal(1), "wrong": normal(2) + 50, "stuck": normal(3) + np.c_[:4]}
    fits = {name: Draws({"mu": each}) for name, each in chains.items()}
    entrants = {name: Entrant(name, each.expect) for name, each in model.implementations.items()}
    scope = Scope(entrants, ("mu",), 0.3, ("exact", "draws"), 0.005)
    failures, data = (
        {"broken": "Syntax error\n  near <b>"},
        Dataset("toy-data", {"y": np.r_[1.5, 2]}),
    )
    brief = Brief("toy", scope, model, failures, spec=spec, dataset=data)
    with forgetting_imports(folder):
        run = new_run({"toy": assess(brief, align(fits), folder / "toy")}, "harness run", 0, seed=3)
    write_pages(run, folder)
    return folder


def test_hostile_names_stay_text_in_the_page(hostile):
    page = page_of(hostile.folder)
    assert all(name in page.text for name in (SCRIPT, FORMULA, SHIFTED, VARIABLE))
    assert len(page.all("script")) == 1
    assert page.all("img")
    assert all(image["src"].startswith("data:") for image in page.all("img"))


def test_hostile_names_stay_text_in_figures(hostile):
    figure = ElementTree.parse(hostile.folder / "comparison/figures/trace-1.svg")
    assert {SCRIPT, FORMULA, SHIFTED} <= {each.text for each in figure.findall(".//{*}text")}
    assert hostile.summary.models["comparison"].notes == []


def test_hostile_names_stay_text_in_markdown(hostile):
    rendered = markdown_of(hostile.folder)
    assert {SCRIPT, FORMULA, SHIFTED, f"{VARIABLE}[1]"} <= set(rendered.pieces)
    assert not rendered.all("script") + rendered.all("em") + rendered.all("a")
    assert not re.search(r"(?<!\\)\$", (hostile.folder / "summary.md").read_text("utf-8"))


def test_hostile_names_stay_text_in_the_terminal_and_csv(hostile):
    terminal = io.StringIO()
    Console(file=terminal, width=200).print(*screen(hostile.summary))
    assert all(name in terminal.getvalue() for name in (SCRIPT, FORMULA, SHIFTED, VARIABLE))
    tables = list(hostile.folder.rglob("*.csv"))
    assert len(tables) == 3
    for table in tables:
        cells = {cell for row in csv.reader(table.read_text("utf-8").splitlines()) for cell in row}
        assert f"'{FORMULA}" in cells
        assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("read", [page_of, markdown_of])
def test_the_conclusion_comes_first_and_whole(declared, read):
    text = read(declared).text
    first_screen = text[text.index("Not settled") : text.index("Estimates")]
    for expected in (
        "toy-data",
        "⚠ 7 divergences",
        "reused",
        "Known cause: a planted shift",
        "Its chains have not converged",
        "Syntax error near <b>",
        "toy/broken.log",
        "The baseline lacks this model.",
        "out of ink",
    ):
        assert expected in first_screen
    assert re.search(r"✓ agree ?within 0\.\d\d sd", first_screen)


def test_declared_exhibits_pool_the_agreeing_draws_and_survive_a_later_failure(declared):
    page = page_of(declared)
    assert "Results pool the draws of good." in page.text
    assert "The mean is 0." in page.text
    assert {"<i>y", "1.5"} <= set(page.pieces)
    assert "Figure: Pooled" in [image["alt"] for image in page.all("img")]


def test_every_section_is_there(declared):
    page = page_of(declared)
    groups = {image["alt"].split(":")[0] for image in page.all("img")}
    assert groups == {
        "Densities",
        "ECDF differences",
        "Traces",
        "Autocorrelation",
        "Cost",
        "Figure",
    }
    for expected in ("WAIC and LOO", "✓ consistent", "✗ inconsistent", "A misprint.", EXACT):
        assert expected in page.text
    assert "Off the scale: wrong." in page.text


def test_a_model_with_no_draws_still_has_a_report(tmp_path):
    failed = Implementation(engine="stan", verdict="failed", reason="It did not compile.")
    model = Model(dataset="toy-data", folder="toy", implementations={"stan": failed})
    write_pages(new_run({"toy": model}, "harness run", 0), tmp_path, redraw=True)
    assert "It did not compile." in markdown_of(tmp_path).text
    assert "No draws were compared" in page_of(tmp_path).text


def test_draws_that_cannot_be_tested_are_still_shown(tmp_path):
    broken = np.where(normal(1) > 2, np.nan, normal(1))
    result = harness.compare(out=tmp_path, short={"x": np.ones((1, 2))}, broken={"x": broken})
    assert result.verdict == "inconclusive"
    assert not any("not drawn" in note for note in result.summary.models["comparison"].notes)
    assert "not tested" in page_of(tmp_path).text


def test_redrawing_restores_the_same_files_whatever_the_callers_settings(hostile, tmp_path):
    shutil.copytree(hostile.folder, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "comparison/figures")
    with matplotlib.rc_context({"font.size": 30}):
        write_pages(hostile.summary, tmp_path, redraw=True)
        assert matplotlib.rcParams["font.size"] == 30
    assert (tmp_path / "index.html").read_bytes() == (hostile.folder / "index.html").read_bytes()


def test_pages_need_no_slow_import(hostile):
    code = (
        "import sys, harness; from harness.report.pages import write_pages;"
        "stored = harness.Result(sys.argv[1]); write_pages(stored.summary, stored.folder);"
        "print(*{'matplotlib', 'scipy', 'xarray'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, hostile.folder], cwd=ROOT)
    assert output.strip() == b""


def test_a_long_table_keeps_the_worst(hostile, monkeypatch):
    monkeypatch.setattr(scalars, "MAX_ROWS", 3)
    table = scalars.scalar_table(
        hostile.summary.models["comparison"], hostile.folder / "comparison"
    )
    assert [row["verdict"] for row in table.rows] == ["differ", "agree", "agree"]
    assert (table.rows[0]["scalar"], table.rows[0]["label"]) == (f"{VARIABLE}[1]", "")


def test_digits_follow_the_monte_carlo_error_and_unreliable_means_are_marked():
    errors = {"a": 0.002, "b": 0.002, "c": 0.003, "rough": 0.4}
    estimates = {name: Estimate(mean=1.23456, mcse=mcse) for name, mcse in errors.items()}
    estimates["b"].mean_reliable = False
    means = [cells["mean"] for cells in phrases.estimate_cells(estimates).values()]
    assert means == ["1.235", "1.235*", "1.235", "1.2"]


def test_marks_are_distinct_and_an_engine_keeps_its_own():
    def marks(*engines):
        fits = {f"{e}{i}": Implementation(engine=e, verdict="agree") for i, e in enumerate(engines)}
        return list(marks_of(Model(dataset="", implementations=fits)).values())

    assert marks("stan")[0] == marks("python", "python", "stan")[2]
    assert len(set(map(repr, marks(*["draws"] * 20)))) == 22


def test_curves_match_a_known_process():
    chains = normal(1)
    for step in range(1, SHAPE[1]):
        chains[:, step] = 0.6 * chains[:, step - 1] + 0.8 * chains[:, step]
    found = curves_for(stats.norm(), right=chains, shifted=normal(2) + 0.3)
    density, ecdf = found.density, found.ecdf
    assert density.heights["right"] == pytest.approx(stats.norm.pdf(density.grid), abs=0.04)
    assert found.autocorrelations["right"][:3] == pytest.approx([1, 0.6, 0.36], abs=0.05)
    assert ecdf.against == EXACT
    assert (np.abs(ecdf.differences["right"]) < ecdf.band).all()
    assert ecdf.differences["shifted"][6] == pytest.approx(stats.norm.cdf(-0.3) - 0.5, abs=0.03)
    assert ecdf.differences["shifted"][6] < -ecdf.band[6]


def test_discrete_draws_get_probabilities_and_no_false_ecdf_gap():
    first, second = np.random.default_rng(1).poisson(2, (2, *SHAPE))
    found = curves_for(stats.poisson(2), first=first, second=second)
    masses = stats.poisson.pmf(found.density.grid, 2)
    assert found.density.heights["first"] == pytest.approx(masses, abs=0.02)
    assert (np.abs(found.ecdf.differences["second"]) <= found.ecdf.band).all()


@pytest.mark.parametrize(
    ("function", "data", "count"),
    [
        ("copd_figures.py:figures", {"Y": [0], "E": [2.5]}, 7),
        ("regression_figures.py:figures", {"Y": [0], "E": [2.5], "X1": [1], "X2": [0]}, 1),
        ("rat_figures.py:exponential", {"y": [0], "n": [0]}, 6),
        ("rat_figures.py:uniform", {"y": [1], "n": [3]}, 6),
    ],
)
def test_documented_figures_take_the_least_of_data(function, data, count):
    rng = np.random.default_rng(1)
    names = ["a", "b", "alpha", "beta", "beta0", "beta1", "beta2"]
    draws = {name: rng.random(50) for name in names} | {"theta": rng.random((50, 1))}
    dataset = Dataset("least", {name: np.array(values) for name, values in data.items()})
    with forgetting_imports(ROOT):
        figures = load_function(f"{ROOT}/py_models/figures/{function}")
        assert len(list(figures(FigureContext(dataset, draws, rng)))) == count


def test_the_map_joins_areas_by_code(tmp_path):
    with shapefile.Writer(tmp_path / "areas") as areas:
        areas.field("ID")
        for left, code in enumerate(["B", "no data", "A"]):
            areas.poly([[(left, 0), (left, 1), (left + 1, 1), (left, 0)]])
            areas.record(code)
    with forgetting_imports(ROOT):
        risk_maps = load_function(f"{ROOT}/py_models/figures/area_map.py:risk_maps")
        figure = risk_maps(tmp_path / "areas.shp", ["A", "B"], {"Raw": np.r_[0.5, 2]})
    assert figure.axes[0].collections[0].get_array().tolist() == [2, None, 0.5]


@pytest.mark.engine
def test_in_a_browser(hostile):
    from playwright.sync_api import sync_playwright

    address, problems, requests = (hostile.folder / "index.html").as_uri(), [], []
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on the path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        for section in page.locator("details:not([open]) > summary").element_handles():
            section.click()
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        def column(number):
            return page.locator(
                f".sortable tbody tr:visible > :nth-child({number})"
            ).all_inner_texts()

        in_order = [f"{VARIABLE}[{element}]" for element in range(1, 13)]
        assert column(1) != in_order
        page.get_by_role("button", name="Scalar").click()
        assert column(1) == in_order
        for descending in (False, True):
            page.get_by_role("button", name="|z|").click()
            assert column(3) == sorted(column(3), key=float, reverse=descending)
        page.get_by_label("Filter").fill("DIFFER")
        assert column(1) == in_order[:1]
        assert page.locator("output").inner_text() == "1 of 12 rows"
        browser.close()
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
