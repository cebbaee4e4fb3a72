import numpy as np
import pytest

from harness.core.layout import align
from harness.core.draws import Draws
from harness.core.errors import InputError
from harness.engines.port import Naming


def fit(cells, **coords):
    cells = np.asarray(cells, float)
    dims = {"x": list(coords)} if coords else {}
    return Draws({"x": np.broadcast_to(cells, (2, 5, *cells.shape))}, dims=dims, coords=coords)


def cells(aligned, name):
    return aligned.fits[name].values["x"][0, 0].tolist()


def test_labels_decide_the_order_and_extra_ones_are_listed():
    aligned = align({"a": fit([1, 2], site=["p", "q"]), "b": fit([3, 2, 1], at=["r", "q", "p"])})
    assert cells(aligned, "a") == cells(aligned, "b") == [1, 2]
    assert "x at r (in b)" in aligned.notes[0]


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


def test_variables_on_one_side_only_are_listed():
    more = Draws(fit(1).values | {"extra": np.zeros((2, 5))})
    assert "extra (in b)" in align({"a": fit(1), "b": more}).notes[0]


def test_formulas_take_r_names_and_broadcast_scalars_over_vectors():
    own = Draws({"tau.c": np.full((2, 5), 4.0), "raw": fit([1, 2]).values["x"]})
    naming = Naming(["tau", "x"], {"tau": "tau.c"}, {"x": "raw^2 / sqrt(tau.c) + 1e-1"})
    assert naming.outputs() == ["tau.c", "raw"]
    assert naming.translate(own).values["x"][1, 4].tolist() == [0.6, 2.1]
