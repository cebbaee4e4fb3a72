from typing import Any

import pymc as pm


def make_model(data: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        b = pm.Exponential("b", lam=1)
        rate = pm.Gamma("rate", alpha=2, beta=b, shape=data["N"])
        pm.Poisson("failures", mu=rate * data["hours"], observed=data["failures"])
    return model
