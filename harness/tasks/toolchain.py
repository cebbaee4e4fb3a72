"""The programs that engines need, installed from conda-forge on first use."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.core.errors import FitError
from harness.core.folders import cache_folder, conda_platform, digest, own_folder, plain_path
from harness.tasks.task import Progress

DOWNLOADS = "harness-downloads"

# R's own script reconfigures Java, slowly, and writes into the prefix.
ACTIVATE = """
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    case "$script" in *r-base*) ;; *) . "$script" > /dev/null ;; esac
done
env -0
"""

# Settings for the user's own R, conda or compiler, which would break ours.
FOREIGN = ("R_", "CONDA", "CMDSTAN", "CXX", "CPP", "CFLAGS", "LDFLAGS", "MAKEFLAGS", "MFLAGS", "CC")


def location(packages: tuple[str, ...]) -> Path:
    if chosen := os.environ.get("HARNESS_TOOLCHAIN"):
        return plain_path(Path(chosen).expanduser().resolve())
    folder = (cache_folder() / "toolchains").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return plain_path(folder) / digest(" ".join(packages).encode())[:12]


def ensure(packages: tuple[str, ...], progress: Progress) -> Path:
    """Return the prefix, installing it if need be. It exists only once it is complete."""
    if conda_platform().startswith("win"):
        raise FitError(
            "This engine does not run on Windows itself. Run the harness in WSL, or fit the model "
            "as you do now and give its draws to `harness compare`."
        )
    prefix = location(packages)
    if os.environ.get("HARNESS_TOOLCHAIN"):
        if not (prefix / "conda-meta").is_dir():
            raise FitError(f"HARNESS_TOOLCHAIN is {prefix}, which is not a conda prefix.")
    elif not prefix.exists():
        progress("installing")
        with FileLock(own_folder(prefix.with_name(DOWNLOADS)) / f"{prefix.name}.lock"):
            if not prefix.exists():
                _install(list(packages), prefix, progress)
    return prefix


def available(packages: tuple[str, ...], wanted: list[str]) -> list[str]:
    """Those of `wanted` that conda-forge can add to these. The answer is kept for a day."""
    if not wanted or location((*packages, *wanted)).exists() or conda_platform().startswith("win"):
        return wanted
    import rattler.exceptions

    prefix = location((*packages, *wanted))
    memo = own_folder(prefix.with_name(DOWNLOADS)) / f"{prefix.name}.available"
    if memo.exists() and time.time() - memo.stat().st_mtime < 86400:
        return memo.read_text("utf-8").split()

    def solves(more: list[str]) -> bool:
        try:
            asyncio.run(_solve([*packages, *more], prefix))
        except rattler.exceptions.SolverError:
            return False
        return True

    found: list[str] = []
    try:
        for more in [wanted, *([name] for name in wanted)]:
            if not {*more} <= {*found} and solves(found + more):
                found += more
    except Exception as error:  # offline, a script may do without them
        print(f"conda-forge could not be asked for {', '.join(wanted)}: {error}", file=sys.stderr)
        return []
    memo.write_text(" ".join(found), "utf-8")
    return found


def environment(prefix: Path) -> dict[str, str]:
    """The variables that activating the prefix would give, free of the user's own R."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    clean |= {
        "CONDA_PREFIX": str(prefix),
        "PATH": f"{prefix / 'bin'}:{clean.get('PATH', os.defpath)}",
        "R_HOME": str(prefix / "lib" / "R"),
        "R_LIBS_USER": str(prefix / "lib" / "R" / "library"),
        "R_PROFILE_USER": os.devnull,
        "R_ENVIRON_USER": os.devnull,
        "R_ENABLE_JIT": "0",  # compiling NIMBLE's many run-once closures costs more than it saves
        "LC_ALL": "en_US.UTF-8" if conda_platform().startswith("osx") else "C.UTF-8",
    }
    listed = subprocess.run(["bash", "-c", ACTIVATE], env=clean, capture_output=True, check=True)
    return dict(line.split("=", 1) for line in os.fsdecode(listed.stdout).split("\0") if line)


async def _solve(specs: list[str], prefix: Path) -> Any:
    import rattler

    return await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=prefix.parent / DOWNLOADS / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )


def _install(specs: list[str], prefix: Path, progress: Progress) -> None:
    import rattler
    import rattler.exceptions

    class Bar(rattler.InstallerReporter):
        done = total = 0

        def on_transaction_start(self, total_operations: int) -> None:
            self.total = total_operations

        def on_transaction_operation_complete(self, operation: int) -> None:
            self.done += 1
            filled = 10 * self.done // self.total
            progress(f"installing [{'#' * filled:-<10}]")

    async def install(staging: Path) -> None:
        await rattler.install(
            await _solve(specs, prefix),
            staging,
            alternative_target_prefix=prefix,
            cache_dir=prefix.parent / DOWNLOADS / "packages",
            execute_link_scripts=False,
            show_progress=False,
            reporter=Bar(),  # type: ignore[abstract]
        )

    staging = prefix.with_suffix(".partial")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        asyncio.run(install(own_folder(staging)))
    except Exception as error:
        shutil.rmtree(staging, ignore_errors=True)
        if isinstance(error, rattler.exceptions.SolverError):
            raise FitError(
                f"conda-forge cannot supply what this engine needs on {conda_platform()}: "
                f"{' '.join(str(error).split()):.300} Check any r_packages, run it on x86 Linux, "
                "or fit the model as you do now and give its draws to `harness compare`."
            ) from error
        raise FitError(f"The toolchain could not be installed in {prefix}: {error}") from error
    staging.rename(prefix)
