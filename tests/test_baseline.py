import shutil
from pathlib import Path

import pytest

import harness
from harness.project.manifest import documented_models

pytestmark = pytest.mark.engine

ROOT = documented_models().parent


def edit(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


def test_a_changed_prior_fails_the_committed_baseline(tmp_path, cli):
    for folder in ("data", "py_models", "r_models", "stan_models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "harness.toml", tmp_path)
    edit(tmp_path / "harness.toml", 'exact = "py_models/exact.py:rats_exponential"\n', "")
    arguments = ["run", "--model", "rat-tumor-exponential", "--engine", "python", "--seed", 2]
    arguments += ["--baseline", ROOT / "reports/baseline.json"]
    assert cli(*arguments, cwd=tmp_path).returncode == 0
    edit(tmp_path / "py_models/rats_exponential.py", "RATE = 0.001", "RATE = 0.05")
    done = cli(*arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert "differ from the recorded baseline" in done.said
    assert "<failure" in (tmp_path / "reports/latest/junit.xml").read_text()


def test_a_baseline_sees_drift_changed_data_and_lost_efficiency(project, cli):
    project()
    assert cli("baseline", "--out", "b.json").returncode == 0

    def model():
        return harness.run(baseline="b.json", seed=2).summary.models["m"]

    edit("sampler.py", "settings.draws)", "settings.draws).repeat(10)[: settings.draws]")
    slower = model()
    assert slower.verdict == "agree"
    assert "a has lost efficiency" in slower.notes[0]

    edit("sampler.py", '["y"]),', '["y"]) + 0.5,')
    assert [each.verdict for each in model().implementations.values()] == ["differ", "differ"]

    edit("data.json", "3", "4")
    changed = model()
    assert changed.verdict == "inconclusive"
    assert "The data has changed" in changed.unsettled[0]


def test_a_doubtful_run_or_a_foreign_file_is_not_recorded(project, cli):
    project()
    assert cli("baseline", "--engine", "a", "--out", "b.json").returncode == 3
    assert not Path("b.json").exists()
    assert cli("baseline", "--out", "data.json").returncode == 2
    assert Path("data.json").read_text() == '{"y": [1, 2, 3]}'
