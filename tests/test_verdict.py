"""A quick part of `benchmarks/calibration.py`, and who gets the blame."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.chains import DAMAGE, SHAPES, Family, spoil
from harness.core.draws import Draws
from harness.checks.measurements import gather
from harness.estimates.means import mark_means
from harness.checks.reference import exact_reference
from harness.verdict.decide import rule
from harness.runs.records import DensityPair
from harness.verdict.ledger import EXACT


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def normal(rng):
    def draw(shift=0, scale=1, draws=1000):
        return Draws({"x": rng.standard_normal((4, draws, 3)) * [1, scale, 1] + [0, shift, 0]})

    return draw


def rulings(exact=None, expected=(), densities=(), **fits):
    references = {EXACT: exact_reference(exact, next(iter(fits.values())))} if exact else {}
    return rule(gather(fits, references, expected), 0.3, densities, expected)


def verdicts(**arguments):
    return [each.verdict for each in rulings(**arguments).values()]


def density(first, second, result):
    return DensityPair(first=first, second=second, result=result, gap=1)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_family_agrees_with_itself_and_differs_from_a_shifted_copy(shape, rng):
    family = Family(shape, 0.5, 4)
    a, b = family.to_precision(rng), family.to_precision(rng)
    assert verdicts(a=a, b=b) == ["agree"] * 2
    shifted = Draws({"x": SHAPES[shape](rng.standard_normal((4, 2000, 4)) + 0.6)})
    assert verdicts(a=a, b=shifted) == ["differ"] * 2


@pytest.mark.parametrize(("shift", "scale"), [(0.2, 1), (0, 1.15), (0, 0.85)])
def test_a_small_change_in_one_of_326_scalars_is_named(shift, scale, rng):
    a, b = Family(scalars=326).draw(rng), Family(scalars=326).draw(rng)
    b.values["x"][..., 99] = b.values["x"][..., 99] * scale + shift
    ruling = rulings(a=a, b=b)["b"]
    assert ruling.verdict == "differ"
    assert "x[100]" in ruling.reason


@pytest.mark.parametrize("how", DAMAGE)
def test_damaged_chains_never_agree_and_do_not_taint_the_rest(how, normal):
    assert verdicts(a=spoil(normal(), how), b=spoil(normal(), how)) == ["inconclusive"] * 2
    found = verdicts(a=normal(), b=normal(), c=spoil(normal(), how))
    assert found == ["agree", "agree", "inconclusive"]


def test_samplers_frozen_at_one_start_do_not_agree():
    frozen = Draws({"x": np.ones((4, 1000, 2))})
    assert verdicts(a=frozen, b=frozen) == ["inconclusive"] * 2


def test_copied_chains_are_not_independent_evidence(normal):
    copies = Draws({"x": normal().values["x"][[0, 0, 0, 0]]})
    assert "identical" in rulings(a=normal(), b=copies)["b"].reason


def test_constants_must_be_equal_but_for_rounding(normal):
    def with_constant(value):
        return Draws(normal().values | {"c": np.full((4, 1000), value)})

    assert verdicts(a=with_constant(1 / 3), b=with_constant(0.333333)) == ["agree"] * 2
    assert verdicts(a=with_constant(1 / 3), b=with_constant(0.334)) == ["differ"] * 2


def test_ties_survive_a_file_with_six_digits(rng):
    a, b = (rng.poisson(4, (4, 1000)) / 3 for _ in range(2))
    assert verdicts(a=Draws({"x": a}), b=Draws({"x": b.round(5)})) == ["agree"] * 2


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(-12, 12), st.sampled_from([0, 1e3, -1e7]), st.sampled_from([0, 0.4]))
def test_units_and_origin_do_not_matter(power, origin, shift):
    a, b = np.random.default_rng(0).standard_normal((2, 4, 1000)) + origin
    fits = {"a": Draws({"x": a * 10.0**power}), "b": Draws({"x": (b + shift) * 10.0**power})}
    assert verdicts(**fits) == ["differ" if shift else "agree"] * 2


def test_right_marginals_with_the_wrong_dependence_differ(rng):
    linked, apart = Family(scalars=3, correlation=0.5), Family(scalars=3)
    found = rulings(a=linked.draw(rng), b=linked.draw(rng), c=apart.draw(rng))
    assert [each.verdict for each in found.values()] == ["agree", "agree", "differ"]
    assert "correlation" in found["c"].reason


def test_a_tighter_tolerance_needs_more_draws(normal):
    evidence = gather({"a": normal(), "b": normal()})
    assert rule(evidence, 0.3)["a"].resolution < 0.2
    assert {each.verdict for each in rule(evidence, 0.05).values()} == {"inconclusive"}


def test_the_one_outside_the_majority_differs(normal):
    assert verdicts(a=normal(), b=normal(1), c=normal()) == ["agree", "differ", "agree"]


def test_with_no_majority_all_differ(normal):
    assert verdicts(a=normal(), b=normal(), c=normal(1), d=normal(1)) == ["differ"] * 4


def test_an_exact_posterior_outranks_a_majority(normal):
    exact = {"x": stats.norm(np.zeros(3))}
    found = verdicts(exact=exact, a=normal(), b=normal(0.5), c=normal(0.5))
    assert found == ["agree", "differ", "differ"]


def test_a_discrete_exact_posterior(rng):
    fits = {str(mean): Draws({"k": rng.poisson(mean, (4, 1000))}) for mean in (3, 3.5)}
    assert verdicts(exact={"k": stats.poisson(3)}, **fits) == ["agree", "differ"]


def test_one_implementation_alone_never_agrees(normal):
    assert verdicts(a=normal()) == ["inconclusive"]


def test_those_expected_to_differ_have_no_vote(normal):
    fits = {"a": normal(), "b": normal(), "c": normal(1), "d": normal(1), "e": normal()}
    found = verdicts(expected="cde", **fits)
    assert found == ["agree", "agree", "differ", "differ", "agree"]


def test_a_density_mismatch_differs_though_the_draws_agree(normal):
    pairs = [density(*"ab", "match"), density(*"ac", "mismatch"), density(*"bc", "mismatch")]
    found = verdicts(densities=pairs, a=normal(), b=normal(), c=normal())
    assert found == ["agree", "agree", "differ"]


def test_draws_break_a_tie_between_two_densities(normal):
    found = verdicts(densities=[density(*"ac", "mismatch")], a=normal(), b=normal(), c=normal(1))
    assert found == ["agree", "agree", "differ"]


def test_a_mean_that_does_not_exist_is_said_not_to(rng):
    def notes(distribution):
        fit = Draws({"x": distribution.rvs((4, 1000), random_state=rng)})
        exact = exact_reference({"x": distribution}, fit)
        return " ".join(mark_means(gather({"a": fit}, {EXACT: exact}), ["a"]))

    assert "x has no finite mean" in notes(stats.cauchy())
    assert not notes(stats.norm())
