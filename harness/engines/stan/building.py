"""Translate a Stan program to C++, and build its sampler and its density, or find them built."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.core.errors import FitError
from harness.core.folders import digest, file_digest
from harness.core.source import read_source
from harness.engines.stan.modernising import modernised
from harness.tasks.task import Workspace

HERE = Path(__file__).parent
HEADER = "#include <stan/model/model_header.hpp>\n"
PROGRAMS = ("model", "density")


class Stanc:
    """Stan's compiler, for one program. If it refuses the file, it gets it in today's syntax."""

    def __init__(self, file: str, scratch: Path) -> None:
        program = str(Path(os.environ["CMDSTAN"], "bin", "stanc"))
        self._command = [program, f"--include-paths={Path(file).parent},.", file]
        try:
            info = self("--info")
        except FitError:
            copy = scratch / "modernised.stan"
            copy.write_text(modernised(read_source(Path(file))), encoding="utf-8")
            print(f"Trying {file} in today's syntax:\n{copy.read_text(encoding='utf-8')}")
            self._command[-1:] = [f"--filename-in-msg={file}", str(copy)]
            info = self("--info")
        self.info: dict[str, Any] = json.loads(info)

    def __call__(self, *arguments: str) -> str:
        return _call([*self._command, *arguments])


def build(code: str, workspace: Workspace) -> Path:
    """The folder of `PROGRAMS`. The C++ holds every included file's text, so it is the key."""
    code = code.replace("lp_accum__.add(lp__)", "harness_add(lp_accum__, 0, lp__)")
    code = code.replace("lp_accum__.add(", "harness_add(lp_accum__, current_statement__, ")
    code = code.replace(HEADER, HEADER + (HERE / "terms.h").read_text(), 1)
    server = workspace.builds / "stan" / f"{file_digest(HERE / 'density.cpp')}.server.o"
    folder = server.with_name(digest((code + server.name).encode()))
    folder.mkdir(parents=True, exist_ok=True)
    checksum = folder / "checksum"
    with FileLock(folder / "lock"):
        if not checksum.exists() or checksum.read_bytes() != _checksum(folder):
            for name in PROGRAMS:
                (folder / name).unlink(missing_ok=True)
            (folder / "model.hpp").write_text(code, encoding="utf-8")
            _make(folder, server, workspace)
            checksum.write_bytes(_checksum(folder))
    return folder


def _checksum(folder: Path) -> bytes:
    built = (folder / name for name in PROGRAMS)
    return " ".join(file_digest(path) for path in built if path.exists()).encode()


def _make(folder: Path, server: Path, workspace: Workspace) -> None:
    headers, rules = server.parent, shutil.copy(HERE / "build.mk", workspace.scratch)
    make = ["make", "-s", "-C", os.environ["CMDSTAN"], "-f", str(rules)]
    make += [f"HEADERS={headers}", f"SERVER={server}", f"FOLDER={folder}"]
    precompiled = headers / "stan/model/model_header.hpp.gch"
    with FileLock(headers / "lock"):
        _call([*make, str(precompiled)])
        if not server.exists():
            shutil.copy(HERE / "density.cpp", server.with_suffix(".cpp"))
            _call([*make, str(server)])
    try:
        _call([*make, str(folder / "density")])
    except FitError:  # stanc's C++ is sound, so suspect what was built before
        precompiled.unlink(missing_ok=True)
        _call([*make, str(folder / "density")])


def _call(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    print(done.stderr, end="")
    if done.returncode:
        raise FitError(done.stderr.strip()[-2000:])
    return done.stdout
