"""The quadrature and the Python samplers, against figures computed independently."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from benchmarks.chains import judged
from harness import Settings
from harness.core.diagnostics import ess, split
from harness.core.draws import Draws
from harness.core.usercode import load_function
from harness.project.choices import Choices
from harness.project.manifest import documented_models, open_project
from harness.project.planner import plan

FIGURES = json.loads(Path(__file__).with_name("exact.json").read_text())
PROJECT = open_project(documented_models())
MODELS = PROJECT.manifest.models


@cache
def function(reference):
    return load_function(str(PROJECT.root / reference))


def sampled(model, data, draws=1000):
    sample = function(f"{MODELS[model].implementations['python'].file}:sample")
    chains = [sample(data, Settings(100, draws), rng) for rng in np.random.default_rng(0).spawn(4)]
    return Draws({v: np.stack([chain[v] for chain in chains]) for v in MODELS[model].variables})


def data_of(model):
    values = plan(PROJECT, Choices((model,)))[0].dataset.values
    return {name: value if value.ndim else value.item() for name, value in values.items()}


@pytest.mark.parametrize("model", MODELS)
def test_quadrature_is_right_to_a_thousandth_of_an_sd(model, request, monkeypatch):
    if not model.startswith("rat"):
        monkeypatch.setenv("HARNESS_DATA_DIR", str(request.getfixturevalue("shared") / "book-data"))
    marginals = function(MODELS[model].exact)(data_of(model))
    ours = {
        name: [each.mean(), each.std(), *map(each.ppf, (0.025, 0.5, 0.975))]
        for name, each in marginals.items()
    }
    for scalar, figures in FIGURES[model].items():
        name, _, index = scalar.rstrip("]").partition("[")
        if not name.startswith("log("):
            found = [value[int(index) - 1] if index else value for value in ours[name]]
            sd = figures["sd"] or (figures["q0.975"] - figures["q0.025"]) / 3.92
            wanted = np.array(list(figures.values()), float)
            np.testing.assert_allclose(found, wanted, rtol=0, atol=0.001 * sd, err_msg=scalar)


@pytest.mark.parametrize("model", MODELS)
def test_sampler_and_quadrature_agree_on_sparse_counts_and_not_across_data(model):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2, 30))
    data = {"N": 30, "E": np.full(30, 0.8), "X1": x[0], "X2": x[1], "n": np.full(30, 12)}
    data["Y"] = data["y"] = rng.poisson(rng.gamma(1, 0.8, 30))
    fits = {
        "right": sampled(model, data, 2000),
        "wrong": sampled(model, data | {"Y": data["Y"] + 1, "y": data["y"] + 1}, 2000),
    }
    rulings = judged(fits, function(MODELS[model].exact)(data))[0].implementations
    assert [each.verdict for each in rulings.values()] == ["agree", "differ"], rulings


def test_the_python_sampler_reaches_the_exponential_models_far_tail():
    model = "rat-tumor-exponential"
    values = sampled(model, data_of(model), 40_000).values
    beyond = (values["alpha"] + values["beta"] > 300)[None]
    error = np.sqrt(0.00133 / ess(split(beyond))[0])
    assert abs(beyond.mean() - 0.00133) < 4 * error < 0.00133 / 2  # so missing the tail would fail
