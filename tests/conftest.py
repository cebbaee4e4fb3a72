import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from harness.core.folders import cache_folder

USERS_CACHE = cache_folder()

# A normal mean with a flat prior, drawn directly: the quickest implementation there can be.
SAMPLER = """
import numpy as np

def sample(data, settings, rng):
    return {"mu": rng.normal(np.mean(data["y"]), 1, settings.draws)}
"""


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No stored result is reused, so engines really run. The toolchains and builds are shared."""
    cache = tmp_path_factory.mktemp("cache")
    for part in "builds", "toolchains":
        (USERS_CACHE / part).mkdir(parents=True, exist_ok=True)
        (cache / part).symlink_to(USERS_CACHE / part)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HARNESS_DATA_DIR", raising=False)
        patch.setenv("HARNESS_CACHE_DIR", str(cache))
        yield cache


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("HARNESS_SHARED"):
        pytest.skip("HARNESS_SHARED does not name the folder of other people's data and draws")
    return Path(os.environ["HARNESS_SHARED"]).resolve()


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, cwd=None, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "harness", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        done.said = " ".join((done.stdout + done.stderr).split())
        return done

    return run


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Write a project with the model `m`, and work in it. Implementations are TOML lines."""
    monkeypatch.chdir(tmp_path)

    def write(*implementations, model='data = "data.json"\nvariables = ["mu"]', files=None):
        implementations = implementations or [
            f'{name} = {{ engine = "python", file = "sampler.py" }}' for name in "ab"
        ]
        manifest = ["[models.m]", model, "[models.m.implementations]", *implementations]
        defaults = {"data.json": '{"y": [1, 2, 3]}', "sampler.py": SAMPLER}
        for name, text in (
            defaults | (files or {}) | {"harness.toml": "\n".join(manifest)}
        ).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path

    return write
