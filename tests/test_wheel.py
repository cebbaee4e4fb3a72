import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.engine


def test_the_wheel_runs_from_an_empty_folder_and_writes_nothing_into_itself(tmp_path, cli):
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    before = set(site.rglob("*"))
    installed = {"cwd": work, "PYTHONPATH": site}
    assert f"{site}/harness/documented" in cli("run", "--model", "?", **installed).said
    done = cli("run", "--model", "poisson-regression", "--engine", "python,stan", **installed)
    assert done.returncode == 0, done.said
    assert cli("init", **installed).stdout.count("Wrote") == 12
    assert {path for path in site.rglob("*") if "__pycache__" not in path.parts} == before
