"""Comparing existing draws, from Python and from the command line."""

import arviz
import numpy as np
import pytest

import harness

pytestmark = pytest.mark.stack


def draws(seed, shift=0):
    return {"mu": np.random.default_rng(seed).normal(shift, 1, (4, 1000))}


def test_a_result_gives_tables_a_page_and_files_that_arviz_opens():
    result = harness.assert_agree(old=draws(1), new=draws(2) | {"extra": draws(3)["mu"]})
    assert (result.verdict, bool(result)) == ("agree", True)
    assert result.parameters.implementation.tolist() == ["old", "new"]
    assert abs(result.pairs.difference_sd.item()) < 0.1
    assert "extra (in new)" in repr(result)
    assert result._repr_html_().startswith("<iframe")
    stored = arviz.from_netcdf(result.folder / "comparison/old.nc")
    np.testing.assert_array_equal(stored.posterior["mu"], draws(1)["mu"])
    assert harness.compare(stored, result.draws("new"))


def test_assert_agree_tells_the_whole_story():
    with pytest.raises(AssertionError) as failure:
        harness.assert_agree(a=draws(1), b=draws(2), port=draws(3, 1))
    story = " ".join(str(failure.value).split())
    assert "port: Its draws differ from a and b: the mean of mu is" in story
    assert "sd higher" in story


def test_another_shape_is_an_error():
    with pytest.raises(harness.InputError, match=r"\(\) in a, but \(2,\) in b"):
        harness.compare(a=draws(1), b={"mu": np.zeros((4, 1000, 2))})


@pytest.mark.engine
def test_stored_draws_on_the_command_line_and_in_a_manifest(project, cli):
    project(
        'a = { engine = "python", file = "sampler.py" }',
        'old = { engine = "draws", file = "one.csv", derive = { mu = "mu + 2" } }',
    )
    chain, draw = np.indices((4, 1000)).reshape(2, -1)
    for name, values in {"one": draws(1), "two": draws(2), "far": draws(3, 1)}.items():
        rows = np.column_stack([chain, draw, values["mu"].ravel()])
        np.savetxt(f"{name}.csv", rows, "%g", ",", header="chain,draw,mu", comments="")
    assert cli("compare", "one.csv", "two.csv", "--out", "out").returncode == 0
    assert cli("compare", "one.csv", "far.csv", "--out", "out").returncode == 1
    assert cli("report", "out").returncode == 1
    assert cli("compare", "one.csv", "./one.csv").returncode == 2
    assert cli("run").returncode == 0
