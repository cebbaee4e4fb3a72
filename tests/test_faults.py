"""Whatever goes wrong, the verdict stays honest and nothing is lost or left running."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import harness
from harness.core.folders import cache_folder
from harness.tasks.toolchain import DOWNLOADS

pytestmark = pytest.mark.engine

GOOD = [f'{name} = {{ engine = "python", file = "sampler.py" }}' for name in "ab"]
DEFINE = "def sample(data, settings, rng):\n    "
FAULTS = {
    "raises.py": (DEFINE + "return 1 / 0", "raises.py, line 2: ZeroDivisionError"),
    "crashes.py": (DEFINE + "import os; os.abort()", "crashed (SIGABRT)"),
    "exits.py": (DEFINE + "import os; os._exit(0)", "ended early"),
    "hangs.py": (DEFINE + "import time; time.sleep(600)", "time limit of 5 s"),
    "grows.py": (DEFINE + "import time; x = b'x' * 10**9; time.sleep(600)", "memory limit"),
    "misnames.py": (DEFINE + "return {'Mu': [0] * settings.draws}", "Did you mean 'Mu'?"),
    "reshapes.py": (DEFINE + "return {'mu': rng.random((settings.draws, 2))}", "but () in a"),
    "stops.R": ("sample <- function(data, settings) stop('no luck')", "no luck"),
    "crashes.R": ("tools::pskill(Sys.getpid(), tools::SIGKILL)", "was killed (SIGKILL)"),
    "typo.stan": ("data { int N }", "'typo.stan', line 1"),
}
ENGINES = {".py": "python", ".R": "r", ".stan": "stan"}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_each_failure_is_reported_with_its_log_while_the_others_finish(project, cli):
    lines = [f'"{f}" = {{ engine = "{ENGINES[Path(f).suffix]}", file = "{f}" }}' for f in FAULTS]
    project(*GOOD, *lines, files={file: text for file, (text, _) in FAULTS.items()})
    assert cli("run", "--time-limit", 5, "--memory-limit", 0.8).returncode == 3
    result = harness.Result("reports/latest")
    found = result.summary.models["m"].implementations
    assert [found[name].verdict for name in "ab"] == ["agree", "agree"]
    for file, (_, message) in FAULTS.items():
        assert found[file].verdict == "failed"
        assert message in found[file].reason
        assert (result.folder / found[file].log).exists()
    assert "no luck" in (result.folder / "index.html").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_keeps_finished_fits(number, project, cli, tmp_path):
    waits = f"""
        import os, subprocess
        import sampler
        def sample(data, settings, rng):
            if os.environ.get("WAIT") and settings.draws > 100:
                subprocess.run(["sh", "-c", "touch waiting; sleep 600"])  # {number}
            return sampler.sample(data, settings, rng)
    """
    project(GOOD[0], 'b = { engine = "python", file = "waits.py" }', files={"waits.py": waits})
    command = [sys.executable, "-m", "harness", "run", "--jobs", "1", "--seed", str(int(number))]
    with subprocess.Popen(command, env=os.environ | {"WAIT": "1"}) as running:
        wait_for((tmp_path / "waiting").exists)
        family = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(number)
        assert running.wait(2) in (128 + number, -signal.SIGKILL)

    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(family) >= 3
    wait_for(lambda: not any(map(is_alive, family)), 2)
    assert "has not finished" in Path("reports/latest/index.html").read_text()
    done = cli("run", "--seed", int(number))
    assert (done.returncode, "m/a: reused" in done.stderr) == (0, True)


def test_a_write_that_fails_leaves_the_last_run_and_the_baseline_whole(project, cli):
    project()
    assert cli("baseline").returncode == 0
    baseline = Path("reports/baseline.json").read_bytes()

    def with_no_room(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "harness", *arguments],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
            capture_output=True,
            text=True,
        )

    for arguments in ["baseline", "reports/latest"], ["run"]:
        done = with_no_room(*arguments)
        assert (done.returncode, "Traceback" in done.stderr) == (2, False)
        assert "File too large" in done.stderr
    assert Path("reports/baseline.json").read_bytes() == baseline
    assert harness.Result("reports/latest/previous.run").ok
    assert not Path("reports/latest/summary.json").exists()


def test_a_closed_pipe_does_not_change_the_exit_status(project):
    project()
    with subprocess.Popen([sys.executable, "-m", "harness", "run"], stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 0


def test_an_unwritable_folder_is_a_clear_error(project, cli):
    project()
    done = cli("run", "--out", "data.json/out")
    assert (done.returncode, done.said) == (2, "error: data.json/out: Not a directory.")


def test_an_interrupted_install_leaves_no_half_made_toolchain(project, cli, tmp_path, monkeypatch):
    """Then the install is finished, and used from an awkward path beside a broken R set-up."""
    packages = (cache_folder() / "toolchains" / DOWNLOADS / "packages").resolve()
    cache = tmp_path / "my caché"
    (cache / "toolchains" / DOWNLOADS).mkdir(parents=True)
    if packages.exists():
        (cache / "toolchains" / DOWNLOADS / "packages").symlink_to(packages)
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(cache))
    folder = tmp_path / "mes modèles"
    assert cli("init", folder).returncode == 0
    command = [sys.executable, "-m", "harness", "run", "--engine", "r"]
    with subprocess.Popen(command, cwd=folder) as running:
        wait_for(lambda: any(cache.glob("toolchains/*.partial/[!.]*")), 600)
        running.kill()
    assert not any(cache.glob("toolchains/" + "?" * 12))

    (folder / ".Rprofile").write_text("cat('noise'); stop('broken profile')")
    broken = {"R_HOME": "/nowhere", "R_PROFILE_USER": folder / ".Rprofile"}
    done = cli("run", "--engine", "r,nimble", cwd=folder, **broken)
    assert done.returncode == 0, done.stdout
    shutil.rmtree(cache)


def test_a_log_keeps_its_two_ends_and_no_more(project):
    chatty = "from sampler import sample\nprint('first')\nprint('x' * 10**8)\nprint('last')"
    project(GOOD[0], 'b = { engine = "python", file = "chatty.py" }', files={"chatty.py": chatty})
    result = harness.assert_agree(harness.run())
    log = (result.folder / result.summary.models["m"].implementations["b"].log).read_text()
    assert (log[:5], log.split()[-1], len(log) < 10**6) == ("first", "last", True)


def test_a_killed_launcher_fails_its_fit_at_once_and_leaves_no_orphan(project, cli, tmp_path):
    text = """
        import os, time
        open("orphan", "w").write(str(os.getpid()))
        os.kill(os.getppid(), 9)
        time.sleep(600)
    """
    project(*GOOD, 'c = { engine = "python", file = "kills.py" }', files={"kills.py": text})
    done = cli("run", "--jobs", 1, "--time-limit", 100)
    assert "(2 agree; 1 failed)" in done.said
    assert "was killed" in done.said
    orphan = int((tmp_path / "orphan").read_text())
    wait_for(
        lambda: not psutil.pid_exists(orphan) or psutil.Process(orphan).status() == "zombie", 2
    )
