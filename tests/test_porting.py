"""Users' own models, as they bring them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from benchmarks import classic_bugs

pytestmark = pytest.mark.engine

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"


@pytest.mark.stack
def test_the_tutorial_works_as_written(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    blocks = re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    commands = 0
    for file, language, text in blocks:
        if language != "console":
            (tmp_path / file).write_text(text)
            continue
        for step in text.split("$ ")[1:]:
            command, *expected = step.splitlines()
            done = subprocess.run(
                ["sh", "-c", command],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            said = " ".join(done.stdout.split())
            assert all(line in said for line in expected), said + done.stderr
            assert done.returncode == ("Something differs" in step)
            commands += 1
    assert commands == 9


def test_doctor_fits_the_starter_project_in_every_engine(cli):
    done = cli("doctor")
    assert (done.returncode, done.stdout.count("✓")) == (0, 7), done.stdout


def test_init_never_overwrites(cli, tmp_path):
    assert cli("init", tmp_path).returncode == 0
    assert (tmp_path / ".github/workflows/harness.yml").exists()
    assert cli("check", cwd=tmp_path).returncode == 0
    (tmp_path / "harness.toml").write_text("mine")
    assert cli("init", tmp_path).returncode == 2
    assert (tmp_path / "harness.toml").read_text() == "mine"


def test_nimbles_pump_example_runs_unedited_against_a_stan_port(project):
    pump = classic_bugs.suite() / "vol1/pump"
    port = """
        data { int N; vector[N] t; array[N] int x; }
        parameters { real<lower=0> alpha, rate; vector<lower=0>[N] theta; }
        model {
          alpha ~ exponential(1);
          rate ~ gamma(0.1, 1);
          theta ~ gamma(alpha, rate);
          x ~ poisson(theta .* t);
        }
    """
    project(
        f'bugs = {{ engine = "nimble", file = "{pump}/pump.bug" }}',
        'stan = { engine = "stan", file = "pump.stan", rename = { beta = "rate" } }',
        model=f'data = "{pump}/pump-data.R"\nvariables = ["alpha", "beta", "theta"]',
        files={"pump.stan": port},
    )
    model = harness.assert_agree(harness.run()).summary.models["m"]
    assert [pair.result for pair in model.densities] == ["match"]


def test_a_missing_observation_is_left_out_of_every_density(project, cli):
    files = {
        "d.csv": "id,y\n1,0.5\n2,\n3,2.5\n",
        "m.R": "code <- nimbleCode({for (i in 1:N) {y[i] ~ dnorm(mu, 1)}; mu ~ dflat()})",
        "m.py": """
            from sampler import sample
            def log_density(data, point):
                return -((data["y"][data["y_missing"] == 0] - point["mu"]) ** 2).sum() / 2
        """,
        "sampler.py": "def sample(data, settings, rng): return {'mu': rng.random(settings.draws)}",
    }
    lines = 'a = { engine = "nimble", file = "m.R" }', 'b = { engine = "python", file = "m.py" }'
    project(*lines, model='data = "d.csv"\nvariables = ["mu"]\nmissing = ["y"]', files=files)
    assert cli("check").returncode == 0
    Path("m.R").write_text(files["m.R"].replace("1:N", "1:2"))
    assert cli("check").returncode == 1
