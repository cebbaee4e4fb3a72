import numpy as np
import pytest

from harness.core.columns import from_columns
from harness.core.draws import Draws
from harness.core.errors import FitError, InputError
from harness.core.formula import Formula
from harness.core.layout import align
from harness.core.naming import Naming


def fit(cells, **coords):
    cells = np.asarray(cells, float)
    dims = {"x": list(coords)} if coords else {}
    return Draws({"x": np.broadcast_to(cells, (2, 5, *cells.shape))}, dims=dims, coords=coords)


def cells(aligned, name):
    return aligned.fits[name].values["x"][0, 0].tolist()


def test_labels_decide_the_order_and_extra_ones_have_no_partner():
    aligned = align({"a": fit([1, 2], site=["p", "q"]), "b": fit([3, 2, 1], at=["r", "q", "p"])})
    assert (cells(aligned, "a"), cells(aligned, "b")) == ([1, 2], [1, 2, 3])
    assert (aligned.labels, aligned.has("a").tolist()) == (["p", "q", "r"], [True, True, False])


def test_an_unlabelled_fit_cannot_choose_between_two_orders():
    fits = {"a": fit([1, 2], i=["p", "q"]), "b": fit([2, 1], i=["q", "p"]), "c": fit([1, 2])}
    with pytest.raises(InputError, match="no labels in one fit"):
        align(fits)


@pytest.mark.parametrize("pattern", ["x.{}.{}.", "x.{}..{}.", "x.{}.{}", "x_{}_{}", "x[{}, {}]"])
def test_mangled_names_find_their_cells(pattern):
    names = [pattern.format(i, j) for j in (1, 2) for i in (1, 2)]
    mangled = from_columns(names, np.broadcast_to([1.0, 3, 2, 4], (2, 5, 4)))
    assert cells(align({"a": fit([[1, 2], [3, 4]]), "b": mangled}), "b") == [[1, 2], [3, 4]]


def test_mangled_labels_and_loose_cells_find_theirs():
    mangled = from_columns(["x.b.", "x.New.York."], np.broadcast_to([2.0, 1], (2, 5, 2)))
    assert cells(align({"a": fit([1, 2], i=["New York", "b"]), "b": mangled}), "b") == [1, 2]
    loose = from_columns(["x[1,2]", "x[2,1]"], np.zeros((2, 5, 2)))
    assert align({"a": fit([[1, 2], [3, 4]]), "b": loose}).places["b"].tolist() == [-1, 0, 1, -1]


def test_a_scalar_is_a_vector_of_one():
    assert align({"a": fit([7]), "b": fit(7)}).names == ["x"]


def test_named_axes_are_transposed_to_match():
    a = fit([[1, 2], [3, 4]], row=["r", "s"], column=["c", "d"])
    b = fit([[1, 3], [2, 4]], column=["c", "d"], row=["r", "s"])
    assert cells(align({"a": a, "b": b}), "b") == [[1, 2], [3, 4]]


@pytest.mark.parametrize("labels", [([0, 2], [2, 3]), (["p", "q"], ["P", "Q"])])
def test_labels_that_cannot_be_matched_are_refused(labels):
    with pytest.raises(InputError, match=r"a has .*b has"):
        align({"a": fit([1, 2], i=labels[0]), "b": fit([1, 2], i=labels[1])})


def test_another_shape_is_an_error_naming_both_sides():
    aligned = align({"a": fit([1, 2]), "b": fit([1, 2]), "c": fit([1, 2, 3])})
    assert aligned.misfits == {"c": "'x' has shape (3,) in c, but (2,) in a."}
    assert list(aligned.fits) == ["a", "b"]


def test_the_manifests_labels_outrank_a_majority():
    fits = {"a": fit([1, 2]), "b": fit([1, 2]), "c": fit([1, 2, 3])}
    assert list(align(fits, {"x": ["site"]}, {"site": list("pqr")}).fits) == ["c"]


def test_a_variable_is_kept_if_any_two_fits_have_it():
    two = Draws(fit(1).values | {"both": np.zeros((2, 5))})
    aligned = align({"a": fit(1), "b": two, "c": Draws(two.values | {"own": np.zeros((2, 5))})})
    assert (aligned.names, aligned.reported["c"]) == (["x", "both"], ["x", "both", "own"])


@pytest.mark.parametrize(
    ("text", "value"),
    [("m[1, 2]", 2), ("m[2][3] - lambda", 4), ("m[:, 1]", [1, 4]), ("-m[2, 2:3]^2", [-25, -36])],
)
def test_formulas_count_from_one(text, value):
    values = {"m": fit([[1, 2, 3], [4, 5, 6]]).values["x"], "lambda": np.full((2, 5), 2)}
    assert Formula(text).evaluate(values, 2)[1, 4].tolist() == value


@pytest.mark.parametrize(
    "text", ["x[0]", "x[-1]", "x[0:2]", "x.real()", "x if x else x", "2", "x +", "'x'"]
)
def test_anything_but_arithmetic_on_variables_is_refused(text):
    with pytest.raises(InputError):
        Formula(text)


def test_an_index_past_the_end_never_picks_a_chain():
    for text in "x[3]", "x[1, 1]":
        with pytest.raises(FitError, match="outside the shape"):
            Formula(text).evaluate(fit([1, 2]).values, 2)


def test_formulas_take_r_names_and_broadcast_scalars_over_vectors():
    own = Draws({"tau.c": np.full((2, 5), 4.0), "raw": fit([1, 2]).values["x"]})
    naming = Naming(["tau", "x"], {"tau": "tau.c"}, {"x": "raw^2 / sqrt(tau.c) + 1e-1"})
    assert naming.outputs() == ["tau.c", "raw"]
    assert naming.translate(own).values["x"][1, 4].tolist() == [0.6, 2.1]
