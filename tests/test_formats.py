"""What users stored with a release must open in every later one. Never regenerate `format-1/`."""

import shutil
from pathlib import Path

import harness
from harness.report.pages import write_pages
from harness.runs.baseline import read_baseline, update_baseline

STORED = Path(__file__).with_name("format-1")


def test_a_run_in_format_1_opens_whole(tmp_path):
    result = harness.Result(shutil.copytree(STORED / "run", tmp_path / "run"))
    assert result.ok
    assert result.parameters.implementation.tolist() == ["a", "b"]
    assert result.draws("a").posterior["mu"].shape == (2, 500)
    write_pages(result.summary, result.folder, redraw=True)
    assert "Everything is as expected (2 agree)" in (result.folder / "index.html").read_text()


def test_a_baseline_in_format_1_is_rewritten_without_loss(tmp_path):
    update_baseline(tmp_path / "again.json", read_baseline(STORED / "baseline.json").models)
    assert (tmp_path / "again.json").read_text() == (STORED / "baseline.json").read_text()
