"""What macOS and Windows lack is taken away here, since the tests run on Linux."""

import re
import subprocess
import sys
import zipfile

import pytest

from harness.core.errors import FitError
from harness.tasks import toolchain

pytestmark = pytest.mark.engine

WINDOWS = """
import os, platform, sys
import filelock, multiprocessing.util, psutil, subprocess  # these choose by platform as they load

caller = lambda: sys._getframe(2).f_globals["__name__"]
real = platform.system  # PyTensor would look for Windows's own libraries
platform.system = lambda: "Windows" if "harness" in caller() else real()
for name in "fork", "killpg", "getuid", "sched_getaffinity", "setsid":
    delattr(os, name)
"""


def test_the_python_engines_and_reports_need_nothing_that_windows_lacks(cli, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WINDOWS)
    folder, windows = tmp_path / "a project", {"PYTHONPATH": tmp_path}
    assert cli("init", folder, **windows).returncode == 0
    done = cli("run", "--engine", "python,pymc,stan", cwd=folder, **windows)
    assert "(1 failed; 2 agree)" in done.said, done.said
    assert "does not run on Windows itself. Run the harness in WSL" in done.said
    assert cli("report", cwd=folder, **windows).returncode == 3
    draws = sorted(folder.glob("reports/latest/machines/py*.nc"))
    assert cli("compare", *draws, cwd=folder, **windows).returncode == 0


def test_a_package_that_does_not_exist_gives_a_sentence():
    with pytest.raises(FitError, match=r"conda-forge cannot supply.*r-no-such-thing.*compare"):
        toolchain.ensure(("r-no-such-thing",), print)


def test_the_workflow_installs_this_harness_without_being_edited(cli, tmp_path):
    assert cli("init", tmp_path).returncode == 0
    workflow = (tmp_path / ".github/workflows/harness.yml").read_text()
    wheel, target = tmp_path / re.search(r'SOURCE: "(.*)"', workflow)[1], tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", target]
    subprocess.run([*pip, wheel], check=True)
    assert "pymc" in cli("list", cwd=tmp_path, PYTHONPATH=target).stdout
    assert (target / "bin/harness").exists()
    (metadata,) = (path for path in zipfile.Path(wheel).iterdir() if path.suffix == ".dist-info")
    assert "Requires-Dist: pymc" in (metadata / "METADATA").read_text()
