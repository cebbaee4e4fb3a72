"""A cache must never give a stale verdict."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.engines.fitting import DRAWS, load_draws
from harness.workflows.dispatch import Dispatcher, Execution
from harness.project.manifest import open_project
from harness.project.planner import Choices, plan

pytestmark = pytest.mark.engine


@pytest.fixture(autouse=True)
def empty_cache(private_cache):
    shutil.rmtree(private_cache / "results", ignore_errors=True)


def fit(name="a", fresh=False, **choices):
    project, execution = open_project(), Execution(fresh=fresh)
    with execution.start() as runner:
        model = plan(project, Choices(**choices))[0]
        outcome = Dispatcher(project, runner, execution).fit(model, name).result()
    assert not outcome.error
    return outcome


def centre(outcome):
    return round(load_draws(outcome.folder).values["mu"].mean())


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
    "computed import": (
        "python", "m.py", f"AT = __import__('pa' + 'rt').AT\n{PYTHON}", "part.py", "AT = 5",
    ),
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
    assert not (tmp_path / "cache/results").exists()


def test_importing_the_package_starts_no_engine():
    code = (
        "from harness import *; import sys; print({'pymc', 'rpy2', 'cmdstanpy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
