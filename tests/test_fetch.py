import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from harness import InputError
from harness.project.downloads import data_folder, fetch
from harness.project.manifest import documented_models, open_project


@pytest.fixture
def serve(monkeypatch, tmp_path):
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(tmp_path / "cache"))
    servers = []

    def start(folder):
        server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_only_a_file_with_the_pinned_checksum_is_kept(project, serve):
    folder = project(files={"remote/y.csv": "tampered"})
    checksum = hashlib.sha256(b"y\n1\n").hexdigest()
    with (folder / "harness.toml").open("a") as manifest:
        manifest.write(f'\n[downloads]\nurl = "{serve(folder)}/remote"\n')
        manifest.write(f'files = {{ "y.csv" = "{checksum}" }}')
    with pytest.raises(InputError, match=r"y\.csv could not be fetched: SHA256"):
        fetch(open_project())
    assert data_folder(open_project()) is None
    (folder / "remote/y.csv").write_text("y\n1\n")
    assert fetch(open_project()) == data_folder(open_project())


def test_the_books_checksums_are_those_of_its_files(shared, serve):
    folder = fetch(open_project(documented_models()), serve(shared / "book-data"))
    assert (folder / "copd/englandlocalauthority.shp").stat().st_size > 10**6
