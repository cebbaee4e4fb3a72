"""Rat tumours: a Beta-Binomial model with exponential hyperpriors."""

from typing import Any

import pymc as pm


def make_model(data: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        alpha = pm.Exponential("alpha", lam=0.001)
        beta = pm.Exponential("beta", lam=0.001)
        theta = pm.Beta("theta", alpha=alpha, beta=beta, shape=data["N"])
        pm.Binomial("y", n=data["n"], p=theta, observed=data["y"])
    return model
