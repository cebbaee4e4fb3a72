"""Fits on a real Dask scheduler with two workers, on loopback."""

import shutil

import numpy as np
import pytest
from distributed import LocalCluster

import harness

pytestmark = pytest.mark.engine

# The first worker to run this is killed, with the launcher that is its child.
DEADLY = """
    import os, psutil
    from lib.sampler import sample

    if not os.path.exists(os.environ["MARK"]):
        with open(os.environ["MARK"], "w") as mark:
            mark.write(os.getcwd())
        psutil.Process().parent().parent().kill()
"""
R = "source('at.R'); sample <- function(data, settings) list(mu = rnorm(settings$draws, at(data)))"


def test_cluster_draws_equal_local_ones_though_a_worker_is_lost(project, tmp_path, monkeypatch):
    mark = tmp_path / "mark"
    monkeypatch.setenv("MARK", str(mark))
    project(
        'a = { engine = "python", file = "deadly.py" }',
        'b = { engine = "r", file = "r/m.R" }',
        files={"deadly.py": DEADLY, "r/m.R": R, "r/at.R": "at <- function(data) mean(data$y)"},
    )
    (tmp_path / "lib").mkdir()
    shutil.move("sampler.py", "lib")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster:
        remote = harness.run(scheduler=cluster.scheduler_address)
    assert remote.ok, remote
    assert mark.read_text() != str(tmp_path)  # it ran from a copy that travelled with the task
    local = harness.run(fresh=True)
    for name in "ab":
        np.testing.assert_array_equal(*(run.draws(name).posterior["mu"] for run in (remote, local)))
