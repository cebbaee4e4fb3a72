"""Data that a project may not ship. It is downloaded only on request."""

import os
from pathlib import Path

from harness.core.errors import InputError
from harness.core.folders import cache_folder, digest, own_folder
from harness.project.manifest import Project
from harness.project.schema import Downloads


def data_folder(project: Project) -> Path | None:
    """The folder that holds the project's downloads, if there is one."""
    if chosen := os.environ.get("HARNESS_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    downloads = project.manifest.downloads
    if downloads and all((_folder(downloads) / name).exists() for name in downloads.files):
        return _folder(downloads)
    return None


def fetch(project: Project, mirror: str | None = None) -> Path:
    import pooch

    downloads = project.manifest.downloads
    if downloads is None:
        raise InputError(f"{project.path} lists no downloads.")
    url = (mirror or downloads.url).rstrip("/") + "/"
    pooch.get_logger().setLevel("WARNING")
    store = pooch.create(own_folder(_folder(downloads)), url, registry=downloads.files)
    for name in downloads.files:
        try:
            store.fetch(name)
        except (OSError, ValueError) as error:
            raise InputError(f"{url}{name} could not be fetched: {error}") from error
    return _folder(downloads)


def _folder(downloads: Downloads) -> Path:
    return cache_folder() / "data" / digest(" ".join(downloads.files.values()).encode())
