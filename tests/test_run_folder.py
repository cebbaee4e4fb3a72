import errno

import pytest

from harness import InputError
from harness.runs.folder import read_run, writing_run


def write(folder, text, names=("index.html", "summary.md", "summary.json", "m/a.nc")):
    with writing_run(folder) as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def test_a_new_run_replaces_our_files_and_no_others(tmp_path):
    write(tmp_path, "old", ["index.html", "summary.md", "summary.json", "m/gone.nc"])
    (tmp_path / "m/notes.txt").write_text("mine")
    write(tmp_path, "new")
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == ["a.nc", "notes.txt"]
    assert (tmp_path / "index.html").read_text() == "new"
    assert not (tmp_path / "previous.run").exists()


@pytest.mark.parametrize("name", ["index.html", "m/a.nc"])
def test_someone_elses_file_is_never_replaced(tmp_path, name):
    (tmp_path / "m").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not written by the harness"):
        write(tmp_path, "new")
    assert (tmp_path / name).read_text() == "mine"


def test_failed_runs_leave_the_last_one_whole_but_not_current(tmp_path):
    write(tmp_path, "green")
    for _ in range(2):
        with pytest.raises(OSError, match="full"), writing_run(tmp_path):
            raise OSError(errno.ENOSPC, "full")
    assert "has not finished" in (tmp_path / "index.html").read_text()
    assert (tmp_path / "previous.run/m/a.nc").read_text() == "green"
    with pytest.raises(InputError, match="no finished run"):
        read_run(tmp_path)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with writing_run(tmp_path), pytest.raises(InputError, match="Another run"):
        write(tmp_path, "second")


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "Upgrade"), ('{"format": 1', "damaged"), ("[]", "format")],
)
def test_an_unreadable_summary_is_explained(tmp_path, text, message):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_run(tmp_path)
