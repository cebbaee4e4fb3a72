"""A cache must never give a stale verdict."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import h5py
import pytest

from harness.engines.fitting import DRAWS, load_draws
from harness.project.choices import Choices
from harness.project.manifest import open_project
from harness.project.planner import plan
from harness.tasks.queue import Queue, Resources
from harness.workflows.examine import submit_fits

pytestmark = pytest.mark.engine


@pytest.fixture(autouse=True)
def empty_cache(private_cache):
    shutil.rmtree(private_cache / "results", ignore_errors=True)


def fit(name="a", fresh=False, **choices):
    with Queue(Resources(fresh=fresh)) as queue:
        model = plan(open_project(), Choices(**choices))[0]
        finished = submit_fits(queue, model, [name])[name].result()
        assert not finished.error
        mean = load_draws(finished.folder).values["mu"].mean()
    return SimpleNamespace(reused=finished.reused, folder=finished.folder, mean=mean)


def centre(outcome):
    return round(outcome.mean)


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def test_only_what_changed_is_refitted(project):
    project(
        'a = { engine = "python", file = "sampler.py" }', 'b = { engine = "python", file = "b.py" }'
    )
    shutil.copy("sampler.py", "b.py")
    assert [fit(name).reused for name in "abab"] == [False, False, True, True]
    edit("b.py", ", 1,", ", 2,")
    assert [fit(name).reused for name in "ab"] == [True, False]
    assert not fit(seed=2).reused
    assert not fit(sampling={"warmup": 5}).reused
    assert not fit(fresh=True).reused
    edit("data.json", "3", "30")
    assert centre(fit()) == 11


def test_another_version_of_a_package_refits(project, cli, tmp_path):
    project()
    (tmp_path / "site/thing-1.0.dist-info").mkdir(parents=True)
    runs = [cli("run", "--engine", "a", PYTHONPATH="site") for _ in range(2)]
    (tmp_path / "site/thing-1.0.dist-info").rename(tmp_path / "site/thing-2.0.dist-info")
    runs.append(cli("run", "--engine", "a", PYTHONPATH="site"))
    assert ["m/a: reused" in done.stderr for done in runs] == [False, True, False]


PYTHON = "def sample(data, settings, rng):\n    return {'mu': rng.normal(AT, 1, settings.draws)}"
R = "sample <- function(data, settings) list(mu = rnorm(settings$draws, AT))"
DEPENDENCIES = {
    "import": ("python", "m.py", f"from lib.part import AT\n{PYTHON}", "lib/part.py", "AT = 5"),
    "computed open": (
        "python", "m.py", f"AT = int(open('pa' + 'rt').read())\n{PYTHON}", "part", "5",
    ),
    "source": ("r", "r/m.R", f"source('part.R')\n{R}", "r/part.R", "AT <- 5"),
    "computed source": ("r", "m.R", f"source(paste0('pa', 'rt.R'))\n{R}", "part.R", "AT <- 5"),
    "include": (
        "stan", "s/m.stan", "parameters { real mu; }\n#include part.stan\n",
        "s/part.stan", "model { mu ~ normal(5, 1); }",
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", DEPENDENCIES)
def test_editing_a_dependency_refits(kind, project):
    engine, file, text, part, content = DEPENDENCIES[kind]
    project(f'a = {{ engine = "{engine}", file = "{file}" }}', files={file: text, part: content})
    assert (centre(fit()), fit().reused) == (5, True)
    edit(part, "5", "9")
    assert centre(fit()) == 9


def test_a_damaged_entry_is_rebuilt(project):
    project()
    stored = fit().folder / DRAWS
    stored.write_bytes(stored.read_bytes()[:-100] + bytes(100))
    rebuilt = fit()
    assert (rebuilt.reused, centre(rebuilt), fit().reused) == (False, 2, True)


def test_two_runs_at_once_share_the_cache_and_users_can_clear_it(project, cli, tmp_path):
    project()
    cache = {"HARNESS_CACHE_DIR": tmp_path / "cache"}
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda out: cli("run", "--out", out, **cache), "xy"))
    assert [done.returncode for done in runs] == [0, 0]
    assert Path("x/m/parameters.csv").read_text() == Path("y/m/parameters.csv").read_text()
    assert "MB finished fits" in cli("cache", **cache).said
    assert cli("cache", "clear", **cache).returncode == 0
    assert not any((tmp_path / "cache/results").iterdir())


def test_a_users_files_in_the_cache_folder_are_left_alone(project, cli, tmp_path):
    project()
    parts = [
        "results/2026/old",
        "results/" + "a" * 24,
        "scratch/notes",
        "builds/x",
        "data/raw",
        ".",
    ]
    theirs = [tmp_path / "cache" / part / "mine.txt" for part in parts]
    for file in theirs:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
        os.utime(file.parent, (0, 0))
    for command in ["run"], ["cache", "clear", "--all"]:
        assert cli(*command, HARNESS_CACHE_DIR=tmp_path / "cache").returncode == 0
        assert all(file.exists() for file in theirs)


UNSEEN = {
    "a C library": ("m.py", "import h5py\nAT = h5py.File('at' + '.h5')['at'][()]"),
    "a computed import": ("m.py", "AT = __import__('h5' + 'py').File('at' + '.h5')['at'][()]"),
    "a variable": ("m.py", "import os\nAT = int(os.environ['AT'])"),
    "a listing": ("m.py", "from pathlib import Path\nAT = len(list(Path('many').iterdir()))"),
    "a program": ("m.py", "import subprocess\nAT = int(subprocess.getoutput('ls many | wc -l'))"),
    "a link": ("m.py", "AT = int(open('li' + 'nk').read())"),
    "a new file": (
        "m.py",
        "try:\n    AT = int(open('ni' + 'ne').read())\nexcept OSError:\n    AT = 5",
    ),
    "a variable in R": ("m.R", "AT <- as.numeric(Sys.getenv('AT'))"),
    "a listing in R": ("m.R", "AT <- length(list.files('many'))"),
    "a link in R": ("m.R", "AT <- as.numeric(readLines(paste0('li', 'nk')))"),
}


@pytest.mark.parametrize("kind", UNSEEN)
def test_no_fit_outlives_something_that_it_consulted(kind, project, monkeypatch):
    file, text = UNSEEN[kind]
    engine, sampler = ("r", R) if file.endswith("R") else ("python", PYTHON)
    project(f'a = {{ engine = "{engine}", file = "{file}" }}', files={file: f"{text}\n{sampler}"})
    Path("many").mkdir()
    for value, name in (5, "five"), (9, "nine"):
        with h5py.File("at.h5", "w") as store:
            store["at"] = value
        monkeypatch.setenv("AT", str(value))
        for number in range(value):
            Path("many", str(number)).touch()
        Path(name).write_text(f"{value}\n")
        Path("link").unlink(missing_ok=True)
        Path("link").symlink_to(name)
        assert centre(fit()) == value


def test_a_helper_edited_during_the_fit_is_not_trusted(project):
    edits = "AT = int(open('pa' + 'rt').read())\nif AT == 5:\n    open('pa' + 'rt', 'w').write('9')"
    project(
        'a = { engine = "python", file = "m.py" }',
        files={"m.py": f"{edits}\n{PYTHON}", "part": "5"},
    )
    assert [centre(fit()), centre(fit()), fit().reused] == [5, 9, True]


def test_a_fit_that_the_time_limit_cut_short_is_not_reused(project):
    slow = """
        import time
        def sample(data, settings, rng):
            time.sleep(0.3)
            return {"mu": rng.normal(size=settings.draws).repeat(50)[: settings.draws]}
    """
    project(files={"sampler.py": slow})
    assert not any(fit(sampling={"time_limit": 2}).reused for _ in range(2))


def test_importing_the_package_starts_no_engine():
    code = (
        "from harness import *; import sys; print({'pymc', 'rpy2', 'cmdstanpy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
