"""A quick part of `benchmarks/calibration.py`, on what the draws alone show."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration import outcomes
from benchmarks.chains import DAMAGE, SHAPES, Family, judged, spoil
from harness.core.draws import Draws
from harness.estimates.means import mark_means


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def normal(rng):
    def draw(shift=0, scale=1, draws=1000):
        return Draws({"x": rng.standard_normal((4, draws, 3)) * [1, scale, 1] + [0, shift, 0]})

    return draw


def rulings(exact=None, expected=(), tolerance=0.3, **fits):
    return judged(fits, exact, expected, tolerance)[0].implementations


def saved(values, digits):
    if digits == "float32":
        return values.astype(np.float32)
    return np.char.mod(f"%.{digits}g", values).astype(float)


def verdicts(**arguments):
    return [each.verdict for each in rulings(**arguments).values()]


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
    def with_constant(value, digits=17):
        values = normal().values | {"c": np.full((4, 1000), value)}
        return Draws({name: saved(array, digits) for name, array in values.items()})

    assert verdicts(a=with_constant(1 / 3), b=with_constant(1 / 3, 6)) == ["agree"] * 2
    assert verdicts(a=with_constant(1 / 3), b=with_constant(0.333336, 6)) == ["differ"] * 2
    assert verdicts(a=with_constant(1 / 3), b=with_constant(0.333333)) == ["differ"] * 2
    fits = {"a": with_constant(1000001.0), "b": with_constant(1000002.0)}
    assert verdicts(**fits, coarse=with_constant(1000001.0, 6))[:2] == ["differ"] * 2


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
    fits = {"a": normal(), "b": normal()}
    assert rulings(**fits)["a"].resolution < 0.2
    assert verdicts(tolerance=0.05, **fits) == ["inconclusive"] * 2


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


def test_a_mean_that_does_not_exist_is_said_not_to(rng):
    def notes(distribution):
        fit = Draws({"x": distribution.rvs((4, 1000), random_state=rng)})
        return " ".join(mark_means(judged({"a": fit}, {"x": distribution})[1], ["a"]))

    assert "x has no finite mean" in notes(stats.cauchy())
    assert not notes(stats.norm())


@pytest.mark.parametrize("digits", [6, 8, "float32"])
@pytest.mark.parametrize("origin", [0, 2010, -30_000])
def test_saving_discrete_draws_changes_no_verdict(digits, origin, rng):
    def fit(share, digits=17):
        return Draws({"x": saved(origin + rng.binomial(11, share, (4, 1000)) / 7, digits)})

    assert verdicts(a=fit(0.4), b=fit(0.4, digits)) == ["agree"] * 2
    assert verdicts(a=fit(0.4), b=fit(0.45, digits)) == ["differ"] * 2


@pytest.mark.parametrize("digits", [17, 6, "float32"])
def test_rounding_noise_is_no_variation_but_a_tiny_quantity_is(digits, rng):
    def fit(extra):
        x = rng.normal(size=(4, 1000, 5)).astype(np.float32 if digits == "float32" else float)
        x -= x.mean(axis=-1, keepdims=True)
        return Draws({"x": saved(x, digits), "extra": saved(extra(x), digits)})

    zero = fit(lambda x: 0 * x[..., 0])
    assert verdicts(a=fit(lambda x: x.sum(axis=-1)), b=zero) == ["agree"] * 2
    tiny = [fit(lambda x, size=size: size * x[..., 0]) for size in (1e-20, 2e-20)]
    assert verdicts(a=tiny[0], b=tiny[1]) == ["differ"] * 2


def test_each_pair_is_compared_on_all_that_it_shares(rng):
    def fit(**shifts):
        return Draws({name: rng.normal(shift, 1, (4, 1000)) for name, shift in shifts.items()})

    found = rulings(a=fit(mu=0, tau=0), b=fit(mu=0, tau=1), c=fit(mu=0))
    assert found["a"].variables == {"mu": "agree", "tau": "differ"}
    assert "tau (in a)" in found["c"].left_out[0]
    assert verdicts(a=fit(mu=0), b=fit(mu=0), c=fit(tau=0), d=fit(tau=0)) == ["inconclusive"] * 4


def test_an_element_with_no_partner_is_never_passed(rng):
    def fit(*labels):
        return Draws({"x": rng.normal(size=(4, 1000, 2))}, {}, {"x": ["i"]}, {"i": list(labels)})

    assert verdicts(a=fit("north", "east"), b=fit("east", "north")) == ["agree"] * 2
    found = rulings(a=fit("north", "east"), b=fit("north", "East"))["a"]
    assert (found.verdict, "(East) in b" in found.reason) == ("inconclusive", True)


def linked(x, rng):
    x[..., 200] = 0.3 * x[..., 41] + 0.91**0.5 * x[..., 200]
    return x


SUBTLE = {
    "x[42] and x[201]": linked,
    "sd higher": lambda x, rng: x + 0.03,
    "times the spread": lambda x, rng: x * 1.02,
    "differ in location": lambda x, rng: x + 0.03 * (-1) ** np.arange(326),
    "far tail of x[1]": lambda x, rng: x + 50 * (rng.random(x.shape) < np.eye(326)[0] * 0.015),
}


@pytest.mark.parametrize("words", SUBTLE)
def test_what_no_single_average_shows_is_found_and_blamed(words, rng):
    a, b, c = (Family(scalars=326).draw(rng) for _ in range(3))
    found = rulings(a=a, b=b, c=Draws({"x": SUBTLE[words](c.values["x"], rng)}))
    assert [each.verdict for each in found.values()] == ["agree", "agree", "differ"]
    assert words in found["c"].reason


def test_a_rare_event_that_one_chain_never_sees(rng):
    def fit(share):
        events = rng.random((4, 4000)) < share
        events[0] &= share > 0.001
        return Draws({"x": 1.0 * events})

    assert verdicts(a=fit(0.001), b=fit(0.001)) == ["agree"] * 2
    assert verdicts(a=fit(0.001), b=fit(0.008)) == ["differ"] * 2


def test_a_relabelling_that_would_remove_a_difference_is_suggested(rng):
    def fit(*means):
        return Draws({"mean": rng.normal(means, 0.1, (4, 1000, 2))})

    assert 'exchangeable = [["mean"]]' in rulings(a=fit(-2, 3), b=fit(3, -2))["a"].reason
    assert "exchangeable" not in rulings(a=fit(-2, 3), b=fit(3, -1))["a"].reason


def test_false_alarms_stay_rare(rng):
    """At the promised 1%, four alarms in these 120 runs would have a chance of 3%."""
    families = [
        Family("skewed", 0.5, 16, sticky=0.6),
        Family("Cauchy", 0.5, 16, correlation=0.9),
        Family("counts", 0.7, 16, correlation=0.3),
    ]
    runs = [outcomes([each.draw(rng), each.draw(rng)]) for each in families for _ in range(40)]
    assert sum(each["differ"] for each in runs) < 4
