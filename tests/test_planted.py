"""A quick part of `benchmarks/planted.py`."""

import pytest

from benchmarks.catalogue import ERRORS, REWRITES
from benchmarks.planted import FILES, SOURCES, is_caught, try_edit

QUICK_ERRORS = [
    ("python", "Hastings term left out", ["draws"]),
    ("python", "burn-in kept", []),
    ("r", "row-major for column-major", ["draws"]),
    pytest.param("pymc", "n for n - 1 in standardising", ["log density"], marks=pytest.mark.stack),
]


def find(edits, engine, title):
    return next(edit for edit in edits if (edit.engine, edit.title) == (engine, title))


def test_every_edit_applies_in_one_place():
    for edit in ERRORS + REWRITES:
        text = (SOURCES / FILES[edit.engine]).read_text()
        assert all(text.count(old) == 1 for old in edit.changes), edit.title


@pytest.mark.engine
@pytest.mark.parametrize(("engine", "title", "caught_by"), QUICK_ERRORS)
def test_an_error_is_caught_and_its_peers_are_cleared(engine, title, caught_by, tmp_path):
    edited, cleared = try_edit(find(ERRORS, engine, title), tmp_path)
    assert is_caught(edited), edited.reason
    assert cleared
    assert set(caught_by) <= set(edited.caught_by)


@pytest.mark.engine
@pytest.mark.stack
def test_a_non_centred_rewrite_agrees(tmp_path):
    edited, cleared = try_edit(find(REWRITES, "pymc", "non-centred"), tmp_path)
    assert (edited.verdict, cleared) == ("agree", True)
