from typing import Any

import numpy as np

from harness import Settings


def sample(data: dict[str, Any], settings: Settings, rng: np.random.Generator) -> dict[str, Any]:
    """One chain, with the draws on the first axis."""
    b, b_draws, rate_draws = 1.0, [], []
    for _ in range(settings.warmup + settings.draws):
        rate = rng.gamma(2 + data["failures"], 1 / (b + data["hours"]))
        b = rng.gamma(1 + 2 * data["N"], 1 / (1 + rate.sum()))
        b_draws.append(b)
        rate_draws.append(rate)
    return {"b": b_draws[settings.warmup :], "rate": rate_draws[settings.warmup :]}


def log_density(data: dict[str, Any], point: dict[str, Any]) -> float:
    """Optional. Up to a constant."""
    b, rate = point["b"], point["rate"]
    likelihood = data["failures"] * np.log(rate) - rate * data["hours"]
    prior = 2 * np.log(b) + np.log(rate) - b * rate
    return float(np.sum(likelihood + prior) - b)
