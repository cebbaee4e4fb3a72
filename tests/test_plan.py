"""Manifests and data, up to the point where an engine would start."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from harness import InputError
from harness.project.choices import Choices
from harness.project.manifest import documented_models, open_project
from harness.project.planner import plan

ROOT = documented_models().parent
PYTHON = 'a = { engine = "python", file = "sampler.py" }'


def planned(**choices):
    return plan(open_project(), Choices(**choices))[0]


def documented(model, text=None, folder=None):
    file = text and folder / "own.csv"
    if file:
        file.write_bytes(text.encode())
    return plan(open_project(ROOT), Choices((model,), data=file))[0].dataset


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('a = { engine = "stna", file = "x" }', "implementations.a.engine: .*Did you mean 'stan'"),
        ('a = { engine = "r", fiel = "x" }', "a.fiel: unknown key. Did you mean 'file'"),
        ('a = { engine = "r", file = "x", sampling = { draw = 1 } }', "Did you mean 'draws'"),
        ('a = { engine = "r" }', "a.file: this key is required"),
        (
            'a = { engine = "python", file = "samplr.py" }',
            "no file samplr.py. Did you mean 'sampler",
        ),
        ('a = { engine = "r", file = "sampler.py", derive = { m = "1" } }', "Did you mean 'mu'"),
        ("a = {", r"harness.toml: .*\(at "),
    ],
)
def test_manifest_errors_name_the_key_and_the_near_match(project, line, message):
    project(line)
    with pytest.raises(InputError, match=message):
        planned()


@pytest.mark.parametrize("choice", [{"models": ("n",)}, {"engines": ("stan",)}, {"preset": "book"}])
def test_asking_for_what_is_not_there_is_an_error(project, choice):
    project()
    with pytest.raises(InputError, match=r"ha(s|ve) no "):
        planned(**choice)


def test_a_request_too_large_for_memory_is_refused(project):
    project()
    with pytest.raises(InputError, match="the limit is 500,000,000"):
        planned(sampling={"draws": 10**9})


def test_indices_names_and_blanks_reach_each_engine_as_it_needs_them(project):
    project(
        PYTHON,
        'b = { engine = "stan", file = "m.stan", rename = { y = "obs" } }',
        model='data = "d.csv"\nvariables = ["mu"]\nindices = ["group"]\nmissing = ["y"]',
        files={"d.csv": "Group,y,unused\n1,0.5,\n2,,7\n", "m.stan": "group obs"},
    )
    a, b = (each.request.port.program.data for each in planned().candidates.values())
    assert (a["group"].tolist(), b["group"].tolist()) == ([0, 1], [1, 2])
    np.testing.assert_array_equal(b["obs"], [0.5, np.nan])
    assert a["y_missing"].tolist() == [0, 1]
    assert "unused" not in a


def test_a_blank_in_a_used_column_is_refused(project):
    project(PYTHON, model='data = "d.csv"\nvariables = ["mu"]', files={"d.csv": "x,y\n1,2\n3,\n"})
    with pytest.raises(InputError, match=r"d\.csv, line 3, column 'y'"):
        planned()


def test_text_as_an_index_is_numbered_alphabetically(project):
    model = 'data = "d.csv"\nvariables = ["mu"]\nindices = ["town"]'
    project(PYTHON, model=model, files={"d.csv": "town,y\nUzès,1\nÉvreux,2\nalès,3\nUzès,4\n"})
    assert planned().dataset.values["town"].tolist() == [3, 2, 1, 3]


def test_r_dump_arrays_are_column_major(project):
    dump = '"y" <-\nstructure(c(1, 2, 3:6), .Dim = c(2L, 3L))\nN = 2 # rows\n'
    project(PYTHON, model='data = "d.R"\nvariables = ["mu"]', files={"d.R": dump})
    assert planned().dataset.values["y"].tolist() == [[1, 3, 5], [2, 4, 6]]
    Path("d.R").write_text("y <- c(1, 2)\nz <- rnorm(3)\n")
    with pytest.raises(InputError, match="'z' on line 2"):
        planned()


def test_the_rat_table_as_it_circulates(tmp_path):
    shipped = documented("rat-tumor-uniform").values
    assert (shipped["y"].sum(), shipped["n"].sum()) == (267, 1739)
    own = documented("rat-tumor-uniform", "\n\ny N \r\n0 20 \r\n4 14 \r\n", tmp_path)
    assert (own.name, own.values["n"].tolist(), own.values["N"]) == ("own", [20, 14], 2)


@pytest.mark.parametrize(
    ("model", "text", "place"),
    [
        ("rat-tumor-uniform", "y,n\n1,2\n5,4\n", "line 3, column 'y'"),
        ("rat-tumor-uniform", "y,n\n1.5,2\n", "line 2, column 'y'"),
        ("copd-poisson-gamma", "Y,E\n-1,2\n", "line 2, column 'Y'"),
        ("copd-poisson-gamma", "Y,E\n1,0\n", "line 2, column 'E'"),
        ("copd-poisson-gamma", "code,Y,E\nA,1,2\nA,1,2\n", "line 3, column 'code'"),
        ("poisson-regression", "Y,E,X1,X2\n1,2,,3\n", "line 2, column 'X1'"),
    ],
)
def test_impossible_data_is_refused_by_row_and_column(model, text, place, tmp_path):
    with pytest.raises(InputError, match=re.escape(place)):
        documented(model, text, tmp_path)


def test_the_books_files_are_joined_on_code(tmp_path, monkeypatch):
    (tmp_path / "copd").mkdir()
    (tmp_path / "copd/copdmortalityobserved.csv").write_text("code,Y2010\rA,1\rB,2\r")
    expected = tmp_path / "copd/copdmortalityexpected.csv"
    monkeypatch.setenv("HARNESS_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match="copdmortalityexpected"):
        documented("copd-poisson-gamma")
    expected.write_text("code,E2010\rB,20\rA,10\r")
    dataset = documented("copd-poisson-gamma")
    assert (dataset.name, dataset.values["E"].tolist()) == ("copd-2010-edited", [10, 20])
    expected.write_text("code,E2010\rB,20\rC,10\r")
    with pytest.raises(InputError, match="'A' has no match"):
        documented("copd-poisson-gamma")


def test_the_books_data_has_its_published_summaries(shared, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA_DIR", str(shared / "book-data"))
    dataset = documented("copd-poisson-gamma")
    ratios = dataset.values["Y"] / dataset.values["E"]
    assert (dataset.name, dataset.labels["area"][0]) == ("copd-2010", "City of London LB")
    quartiles = np.quantile(ratios, [0, 0.25, 0.5, 0.75, 1]).round(4)
    assert quartiles.tolist() == [0.3088, 0.7682, 0.9337, 1.1335, 2.3856]


def test_the_simulated_files_come_from_their_generator(tmp_path):
    runpy.run_path(str(ROOT / "data/simulate.py"))["write"](tmp_path)
    files = sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*.csv"))
    assert len(files) == 3
    for file in files:
        assert (tmp_path / file).read_text() == (ROOT / "data/simulated" / file).read_text()
    assert documented("copd-poisson-gamma").name == "copd-simulated"
