from typing import Any

import pymc as pm


def make_model(data: dict[str, Any]) -> pm.Model:
    z = (data["x"] - data["x"].mean()) / data["x"].std(ddof=1)
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, sigma=5)
        effect = pm.Normal("effect", mu, sigma=2, shape=(2, 2))
        slope = pm.Normal("slope", 0, sigma=2.5)
        sigma = pm.Gamma("sigma", alpha=2, beta=0.5)
        mean = effect[data["soil"], data["seed"]] + slope * z
        pm.Normal("y", mean, sigma=sigma, observed=data["y"])
    return model
