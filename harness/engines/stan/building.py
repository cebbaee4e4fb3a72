"""Translate a Stan program to C++, and build its sampler and its density, or find them built."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.core.errors import FitError
from harness.core.folders import digest, file_digest
from harness.core.source import Rewrite, place_at, read_source
from harness.engines.server import call
from harness.engines.stan.modernising import modernised, without_comments
from harness.tasks.task import Workspace

HERE = Path(__file__).parent
HEADER = "#include <stan/model/model_header.hpp>\n"
PROGRAMS = ("model", "density")


class Stanc:
    """Stan's compiler, for one program. If it refuses the file, it gets it in today's syntax."""

    def __init__(self, file: str, scratch: Path) -> None:
        program = str(Path(os.environ["CMDSTAN"], "bin", "stanc"))
        self._command = [program, f"--include-paths={Path(file).parent},.", file]
        self.rewrites: list[Rewrite] = []
        try:
            info = self("--info")
        except FitError:
            copy, text = scratch / "modernised.stan", read_source(Path(file))
            copy.write_text(modern := modernised(text), encoding="utf-8")
            lines = zip(without_comments(text).split("\n"), modern.split("\n"), strict=True)
            self.rewrites = [
                Rewrite(
                    (at := place_at(file, line)).file,
                    at.line,
                    old.strip(),
                    new.strip(),
                    "Stan 2.33 removed this syntax",
                )
                for line, (old, new) in enumerate(lines, 1)
                if old != new
            ]
            self._command[-1:] = [f"--filename-in-msg={file}", str(copy)]
            info = self("--info")
        self.info: dict[str, Any] = json.loads(info)

    def __call__(self, *arguments: str) -> str:
        return call([*self._command, *arguments])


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
        call([*make, str(precompiled)])
        if not server.exists():
            shutil.copy(HERE / "density.cpp", server.with_suffix(".cpp"))
            call([*make, str(server)])
    try:
        call([*make, str(folder / "density")])
    except FitError:  # stanc's C++ is sound, so suspect what was built before
        precompiled.unlink(missing_ok=True)
        call([*make, str(folder / "density")])
