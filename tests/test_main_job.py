"""The documented models in every engine."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import harness
from harness.core.diagnostics import ess, split
from harness.project.manifest import documented_models

pytestmark = pytest.mark.engine

FIGURES = json.loads(Path(__file__).with_name("exact.json").read_text())
BASELINE = documented_models().with_name("reports") / "baseline.json"
AS_PRINTED = "copd-poisson-gamma (log E, as printed)"
LIMIT = 4.5  # Monte Carlo errors: one false alarm in 250 runs of these 600 comparisons


def main_job(cli, folder, *arguments, **environment):
    done = cli("run", "--model", "all", *arguments, cwd=folder, **environment)
    assert done.returncode == 0, done.stdout
    return harness.Result(folder / "reports/latest")


@pytest.fixture(scope="module")
def simulated(cli, tmp_path_factory):
    return main_job(cli, tmp_path_factory.mktemp("simulated"), "--baseline", BASELINE)


@pytest.fixture(scope="module")
def real(cli, tmp_path_factory, shared):
    return main_job(cli, tmp_path_factory.mktemp("real"), HARNESS_DATA_DIR=shared / "book-data")


def errors_from(figures, posterior):
    """In Monte Carlo errors: the mean and the share of draws below each quantile."""
    errors = {}
    for scalar, wanted in figures.items():
        name, _, index = scalar.removeprefix("log(").rstrip("])").partition("[")
        x = posterior[name].values[..., int(index) - 1] if index else posterior[name].values
        x = (np.log(x) if scalar.startswith("log(") else x)[None]
        bulk = ess(split(x))[0]
        if f"log({name})" not in figures or scalar != name:  # the rats' raw means cannot be had
            errors[scalar, "mean"] = (x.mean() - wanted["mean"]) / wanted["sd"] * np.sqrt(bulk)
        for share in (0.025, 0.5, 0.975):
            below = x < wanted[f"q{share}"]
            error = np.sqrt(share * (1 - share) / min(bulk, ess(split(below))[0]))
            errors[scalar, share] = (below.mean() - share) / error
    return errors


@pytest.mark.parametrize("data", ["simulated", "real"])
def test_only_the_model_as_printed_differs(data, request):
    fits = request.getfixturevalue(data).fits
    assert len(fits) == 20
    assert fits[fits.verdict != "agree"][["implementation", "verdict"]].values.tolist() == [
        ["nimble-as-printed", "differ"]
    ]
    assert fits.dataset[0] == {"simulated": "copd-simulated", "real": "copd-2010"}[data]
    assert (fits.ess_bulk >= 1000).all()


def test_every_implementation_holds_to_the_exact_figures(real):
    for title, model in real.summary.models.items():
        for name in model.implementations:
            figures = FIGURES[AS_PRINTED if name == "nimble-as-printed" else title]
            errors = errors_from(figures, real.draws(name, title).posterior)
            assert max(map(abs, errors.values())) < LIMIT, (title, name, errors)
    other_prior = real.draws("stan", "rat-tumor-uniform").posterior
    errors = errors_from(FIGURES["rat-tumor-exponential"], other_prior)
    assert max(map(abs, errors.values())) > LIMIT


def test_engines_share_one_layout(simulated):
    model = "copd-poisson-gamma"
    for name in simulated.summary.models[model].implementations:
        theta = simulated.draws(name, model).posterior["theta"]
        assert (theta.dims, theta.area.values[323]) == (("chain", "draw", "area"), "Area 324")


def test_densities_match_except_in_theta_as_printed(simulated):
    for model in simulated.summary.models.values():
        count = len(model.implementations)
        assert len(model.densities) == count * (count - 1) // 2
        for pair in model.densities:
            wrong = "nimble-as-printed" in (pair.first, pair.second)
            assert (pair.result, pair.variables) == (
                ("mismatch", ["theta"]) if wrong else ("match", [])
            )


def test_check_needs_no_draws_to_blame_theta(cli, tmp_path, simulated):
    done = cli("check", "--model", "copd-poisson-gamma", cwd=tmp_path)
    assert done.returncode == 0
    assert "Check the terms in theta." in done.said
    assert "sampling" not in done.stderr


def test_the_rat_tails_are_told_truly(simulated):
    exponential, uniform = (
        simulated.summary.models[f"rat-tumor-{prior}"] for prior in ("exponential", "uniform")
    )
    assert "alpha has no finite mean" in uniform.notes[0]
    assert "alpha (3.76, sd 10.1) hangs on a far tail" in exponential.notes[0]
    assert not exponential.parameters["alpha"]["stan"].mean_reliable
    assert exponential.parameters["theta[1]"]["stan"].mean_reliable


def test_our_waic_is_nimbles_own(simulated):
    for model in simulated.summary.models.values():
        nimble = model.implementations["nimble"]
        assert nimble.predictive.waic == pytest.approx(nimble.engine_waic, abs=2)


def test_published_figures_are_compared_only_on_their_own_data(real, simulated):
    assert not simulated.summary.models["poisson-regression"].published
    rows = real.summary.models["poisson-regression"].published
    wrong = [(row.source, row.statistic) for row in rows if not row.consistent]
    assert (len(rows), wrong) == (19, [("Book, text", "mean"), ("Book, text", "lower")])


def test_junit_has_a_passing_case_for_each_fit(simulated):
    root = ElementTree.parse(simulated.folder / "junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["20", "0", "0"]


@pytest.mark.stack
def test_the_lectures_short_run_is_inconclusive(cli, tmp_path):
    done = cli("run", "--model", "rat-tumor-uniform", "--preset", "book", cwd=tmp_path)
    (fit,) = harness.Result(tmp_path / "reports/latest").fits.itertuples()
    assert (done.returncode, fit.verdict, fit.sampler) == (3, "inconclusive", "NUTS (PyMC)")
    assert (fit.chains, fit.warmup, fit.draws) == (2, 100, 100)
