"""COPD deaths: a Poisson-Gamma model of relative risks."""

from typing import Any

import pymc as pm


def make_model(data: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        a = pm.Exponential("a", lam=1)
        b = pm.Exponential("b", lam=1)
        theta = pm.Gamma("theta", alpha=a, beta=b, shape=data["N"])
        pm.Poisson("Y", mu=data["E"] * theta, observed=data["Y"])
    return model
