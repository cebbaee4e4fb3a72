"""Rat tumours: a Beta-Binomial model with uniform hyperpriors."""

from typing import Any

import pymc as pm


def make_model(data: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        phi1 = pm.Uniform("phi1", lower=0, upper=1)
        phi2 = pm.Uniform("phi2", lower=0, upper=1000)
        alpha = pm.Deterministic("alpha", phi1 / phi2**2)
        beta = pm.Deterministic("beta", (1 - phi1) / phi2**2)
        theta = pm.Beta("theta", alpha=alpha, beta=beta, shape=data["N"])
        pm.Binomial("y", n=data["n"], p=theta, observed=data["y"])
    return model
