"""Data in R's syntax, and in WinBUGS's."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, read_table

MATRICES = {
    "dump": "y <-\nstructure(c(1, 4, 2, 5, 3, 6), dim = 2:3)\n",
    "old dump": '"y" <-\nstructure(c(1, 4, 2, 5, 3, 6), .Dim = as.integer(c(2, 3)))',
    "R's own .Data": "y <- structure(.Data = c(1, 4, 2, 5, 3, 6), .Dim = c(2, 3))",
    "dimnames": "`y` <- structure(c(1L, 4L, 2L, 5L, 3L, 6L), dim = c(2L, 3L),\n"
    '  dimnames = list(c("a)", "#b"), NULL))',
    "dput": "list(y = structure(c(1, 4, 2, 5, 3, 6), dim = 2:3))",
    "old dput": "structure(list(structure(c(1, 4:2, 6), .Dim = 5L), structure(c(1, 4, 2, 5, 3, 6),"
    ' .Dim = 2:3)), .Names = c("x", "y"))',
    "a dumped list": "data <-\nlist(n = 2, y = structure(c(1, 4, 2, 5, 3, 6), dim = 2:3))",
    "WinBUGS list": "# A\r\nlist(y = structure(.Data = c(1, 2, 3,\r\n 4, 5, 6), .Dim = c(2, 3)))",
    "WinBUGS table": "y[,2] y[,1] x[] y[ , 3]\n2 1 NA 3\n5 4 -1.0E-3 6\nEND\n",
    "list and table": "list(N = 2)\ny[,1]\ty[,2]\ty[,3]\n1 2 3\n4 5 6\nEND",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "data.txt"

    def read(text, suffix=".txt"):
        path.with_suffix(suffix).write_text(text, encoding="utf-8")
        return read_table(path.with_suffix(suffix))

    return read


@pytest.mark.parametrize("form", MATRICES)
def test_a_matrix_keeps_its_rows(form, read):
    assert read(MATRICES[form]).numbers("y").tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_data_frame_gives_its_columns_and_a_factor_its_codes(read):
    table = read("""structure(list(x = c(a = 1.5, b = NA_real_), on = c(TRUE, F), id = c("a", "b"),
        g = structure(2:1, levels = c("low", "high"), class = "factor"), r = rep(-1:0, 2),
        none = numeric(0)), class = "data.frame", row.names = c(NA, -2L))""")
    assert table.labels("x") == ["1.5", "NA"]
    assert table.keys("id") == ["a", "b"]
    found = [table.numbers(name).tolist() for name in ("on", "g", "r", "none")]
    assert found == [[True, False], [2, 1], [-1, 0, -1, 0], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x <- 1\ny <- c(1,\n2", "'y' on line 2 .* on line 3, the file ends"),
        ("y <- 1\ny <- 2", "given twice"),
        ("y <- 2 * 3", r"there is '\*'"),
        ("y <- 2 -3", "there is '-'"),
        ("y <- system('ls')", r"system\(\) is not understood"),
        ("y <- as.integer(1.5)", "whole numbers"),
        ("y <- rep(1:2, each = 2)", r"rep\(\) is not understood"),
        ("y <- 1:99999999999", "the limit is"),
        ("y <- structure(1:5, dim = 2:3)", r"5 values for the shape \(2, 3\)"),
        ("y <- " + "c(" * 5000, "nested too deeply"),
        ("list(1, 2)", "needs a name"),
        ("y[,1] y[,3]\n1 2\nEND", "a gap or a repeat"),
        ("x[] y[]\n1 2\n3\nEND", "do not fill 2 columns"),
        ("x[] y[]\n1 2\n", "a number or END"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)


PIECES = [*'(),:=-[]\n"`012', "c(", "list(", "structure(", "rep(", "dim=", "NA", "y", "<-", "END"]
EDITS = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 4), st.sampled_from(PIECES)))


@settings(derandomize=True, max_examples=500, database=None, deadline=None)
@given(st.sampled_from(list(MATRICES.values())), EDITS)
def test_damage_gives_a_value_or_a_refusal(read, text, edits):
    for at, length, piece in edits[:3]:
        text = text[:at] + piece + text[at + length :]
    with suppress(InputError):
        table = read(text, ".R")
        assert all(isinstance(cell, str) for name in table.names for cell in table.labels(name))
