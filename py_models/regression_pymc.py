"""Lung cancer deaths: Poisson regression with an offset."""

from typing import Any

import pymc as pm


def make_model(data: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        beta0 = pm.Normal("beta0", mu=0, sigma=100)
        beta1 = pm.Normal("beta1", mu=0, sigma=100)
        beta2 = pm.Normal("beta2", mu=0, sigma=100)
        risk = pm.math.exp(beta0 + beta1 * data["X1"] + beta2 * data["X2"])
        pm.Poisson("Y", mu=data["E"] * risk, observed=data["Y"])
        pm.Deterministic("base", pm.math.exp(beta0))
        pm.Deterministic("RR", pm.math.exp(beta1))
    return model
