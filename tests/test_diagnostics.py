"""The batched estimators must give ArviZ's values."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from benchmarks.chains import Family
from harness.core.draws import Draws
from harness.core.layout import align
from harness.core.summary import summarise
from harness.engines.lengthening import lengthen, shortfall
from harness.engines.protocol import Lengths
from harness.estimates.predictive import predictive

pytestmark = pytest.mark.stack


@pytest.mark.parametrize("shape", ["normal", "Cauchy", "counts"])
@pytest.mark.parametrize("memory", [-0.3, 0, 0.99])
@pytest.mark.parametrize(("chains", "length"), [(4, 500), (2, 101), (3, 12)])
def test_estimators_equal_arviz(shape, memory, chains, length):
    draws = Family(shape, memory, 3).draw(np.random.default_rng(0), chains, length)
    ours, x = vars(summarise(align({"a": draws}), "a")), np.moveaxis(draws.values["x"], -1, 0)
    theirs = {
        "ess_bulk": array_stats.ess(x, method="bulk"),
        "ess_tail": array_stats.ess(x, method="tail", prob=(0.05, 0.95)),
        "mcse": array_stats.mcse(x, method="mean"),
        "r_hat": array_stats.rhat(x, method="rank"),
        "lower": np.quantile(x, 0.025, axis=(1, 2)),
    }
    for name, values in theirs.items():
        np.testing.assert_allclose(ours[name], values, rtol=1e-8, err_msg=name)


def test_only_means_with_heavy_tails_are_marked():
    def reliable(shape):
        return summarise(
            align({"a": Family(shape).draw(np.random.default_rng(0))}), "a"
        ).mean_reliable

    assert not reliable("Cauchy").any()
    assert reliable("normal").all()
    assert reliable("rare event").all()


def test_waic_and_loo_match_the_exact_leave_one_out_of_a_normal_mean():
    rng = np.random.default_rng(0)
    y = rng.normal(size=40)
    others = (y.sum() - y) / 39
    exact = -2 * stats.norm(others, np.sqrt(1 + 1 / 39)).logpdf(y).sum()

    def criteria(centre):
        draws = Draws({"mu": rng.normal(centre, 40**-0.5, (4, 1000))})
        return predictive(lambda _, at: stats.norm(at["mu"][:, None]).logpdf(y), {}, draws)

    right, wrong = criteria(y.mean()), criteria(y.mean() + 0.5)
    assert (right.loo, right.waic) == pytest.approx((exact, exact), abs=0.2)
    assert wrong.loo > exact + 5


def test_lengthening_stops_on_precision_and_bounds_what_is_stored():
    rng, slow = np.random.default_rng(0), Family("normal", 0.99, 2)
    assert shortfall(slow.draw(rng), 1000) > 10
    precise = slow.to_precision(rng)
    assert shortfall(precise, 1000) <= 1
    assert precise.chains * precise.length <= 8000


def test_lengthening_respects_the_time_left():
    lengths = Lengths(4, 1000, 1000, 1)
    assert lengthen(lengths, 10, 1000, 5, affordable=1) is None
    assert lengthen(lengths, 10, 1000, 5, affordable=3).iterations == 3 * lengths.iterations
