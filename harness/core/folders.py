"""Where the harness keeps things on disk."""

import hashlib
import os
import platform
import re
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
MARK = ".posterior-harness"  # in each folder of the cache that is ours to delete


def cache_folder() -> Path:
    if chosen := os.environ.get("HARNESS_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    from platformdirs import user_cache_path  # R's worker has no platformdirs, and never gets here

    return user_cache_path("posterior-harness")


def conda_platform() -> str:
    """This machine, as conda-forge names it."""
    system = {"Darwin": "osx", "Windows": "win"}.get(platform.system(), platform.system().lower())
    machine = platform.machine().lower()
    return f"{system}-{'64' if machine in ('x86_64', 'amd64') else machine}"


def own_folder(folder: Path) -> Path:
    """Make a folder in one of the cache's parts. The cache may be shared with a user's files."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()
    return folder


def own_folders(part: str) -> list[Path]:
    return [mark.parent for mark in (cache_folder() / part).glob(f"*/{MARK}")]


def plain_path(folder: Path) -> Path:
    """A path to `folder` without spaces or accents, which make and R's shell scripts cannot take.

    The alias has a fixed name, because conda packages record the path they were installed under.
    """
    if not hasattr(os, "getuid") or re.fullmatch(r"[\w/.+-]+", str(folder), flags=re.ASCII):
        return folder
    aliases = Path(f"/tmp/posterior-harness-{os.getuid()}")
    aliases.mkdir(mode=0o700, exist_ok=True)
    if aliases.lstat().st_uid != os.getuid():
        raise PermissionError(f"{aliases} belongs to another user")
    alias = aliases / digest(str(folder).encode())
    with suppress(FileExistsError):
        alias.symlink_to(folder)
    return alias


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def file_name(name: str) -> str:
    """A user's name for something as a safe file name. Different names stay different."""
    safe = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:80]
    return name if safe == name else f"{safe}-{digest(name.encode())[:6]}"
