import numpy as np
import pytest
from harness.judge.densities import compare_densities, plan_probes


def right(p):
    return -(p["a"] ** 2) - np.sum((p["x"] - p["a"]) ** 2)


def compare(other, names=("a", "x"), from_draws=True):
    rng = np.random.default_rng(0)

    def points(names):
        return [
            dict(zip(names, (rng.normal(size=()), rng.normal(size=3)), strict=True))
            for _ in range(9)
        ]

    offered = {"right": points(("a", "x")), "other": points(names)}
    probes = plan_probes(offered)
    functions = {"right": right, "other": other}
    values = {n: [functions[n](p) for p in probe.points] for probe in probes for n in probe.members}
    (pair,) = compare_densities(offered, probes, values, from_draws=from_draws)
    return pair


def test_constants_do_not_matter():
    assert compare(lambda p: right(p) + 12345.678).result == "match"


@pytest.mark.parametrize("variable", ["a", "x"])
def test_a_faint_extra_term_is_found_and_named(variable):
    pair = compare(lambda p: right(p) - np.sum(p[variable] ** 2) / (2 * 100**2))
    assert (pair.result, pair.variables) == ("mismatch", [variable])


def test_a_narrower_support_shows_at_draws_but_not_at_starts():
    def truncated(p):
        return right(p) if p["a"] > -1 else -np.inf

    offered = {
        name: [{"a": np.array(a), "x": np.full(3, a)} for a in values]
        for name, values in {"right": (0.1, -2.0), "other": (0.3, 1.0)}.items()
    }
    probes = plan_probes(offered)
    values = {
        "right": [*map(right, probes[0].points)],
        "other": [*map(truncated, probes[0].points)],
    }
    (pair,) = compare_densities(offered, probes, values, from_draws=True)
    assert (pair.result, pair.variables) == ("mismatch", ["a"])
    assert "impossible under other" in pair.detail
    assert compare_densities(offered, probes, values, from_draws=False)[0].result == "match"


def test_a_density_that_fails_at_its_own_draws_accuses_nobody():
    assert compare(lambda p: np.nan).result == "not comparable"


def test_other_free_parameters_are_not_comparable():
    assert compare(right, names=("a", "raw")).result == "not comparable"
