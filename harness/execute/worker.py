"""One task inside its own process: capture its output, its error and the files it reads."""

import os
import pkgutil
import sys
import sysconfig
import tempfile
import traceback
from pathlib import Path
from typing import Any

from harness.errors import describe
from harness.execute.task import LOG, Progress, Result, Task, Workspace
from harness.folders import PACKAGE, cache_folder, file_digest


def work(task: Task, folder: Path, scratch: Path, builds: Path, progress: Progress) -> None:
    with (folder / LOG).open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.chdir(task.root)
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    sys.dont_write_bytecode = True
    workspace = Workspace(folder, scratch, builds, progress)

    def note_open(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            workspace.reads.add(os.fsdecode(arguments[0]))

    sys.addaudithook(note_open)
    try:
        value = pkgutil.resolve_name(task.function)(task.request, workspace)
        result = Result(value, reads=_users_files(workspace.reads, task.root))
    except BaseException as error:
        traceback.print_exc()
        result = Result(error=describe(error, task.root))
    result.save(folder)


def _users_files(opened: set[str], root: Path) -> dict[str, str]:
    """Digest the files that a result depends on, beyond the software that its cache key names."""
    modules = {vars(module).get("__file__") for module in list(sys.modules.values()) if module}
    software: list[str | Path] = [
        *(sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")),
        *(PACKAGE, cache_folder(), "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib"),
    ]
    ignored = tuple(f"{form}/" for path in software for form in (path, Path(path).resolve()))
    names = (name for name in opened | modules if isinstance(name, str))
    paths = {(root / name).resolve() for name in names if not name.startswith(ignored)}
    return {
        os.path.relpath(path, root): file_digest(path)
        for path in paths
        if not str(path).startswith(ignored) and path.suffix != ".pyc" and path.is_file()
    }
