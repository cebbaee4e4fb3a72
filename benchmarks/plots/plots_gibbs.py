from typing import Any

import numpy as np

from harness import Settings


def design(data: dict[str, Any]) -> Any:
    """Columns for the four effects, the slope and mu."""
    z = (data["x"] - data["x"].mean()) / data["x"].std(ddof=1)
    return np.column_stack([np.eye(4)[2 * data["soil"] + data["seed"]], z, 0 * z])


def prior_precision() -> Any:
    covariance = np.diag([4, 4, 4, 4, 2.5**2, 0])
    shares_mu = np.array([1, 1, 1, 1, 0, 1])
    return np.linalg.inv(covariance + 25 * np.outer(shares_mu, shares_mu))


def log_sigma(sigma: float, residuals: Any) -> float:
    prior = np.log(sigma) - 0.5 * sigma
    return float(prior - len(residuals) * np.log(sigma) - residuals @ residuals / (2 * sigma**2))


def sample(data: dict[str, Any], settings: Settings, rng: np.random.Generator) -> dict[str, Any]:
    X, y, prior = design(data), data["y"], prior_precision()
    sigma, rows = 1000.0, []
    for _ in range(settings.warmup + settings.draws):
        covariance = np.linalg.inv(prior + X.T @ X / sigma**2)
        beta = covariance @ X.T @ y / sigma**2
        beta += np.linalg.cholesky(covariance) @ rng.standard_normal(6)
        proposal = sigma * np.exp(0.5 * rng.standard_normal())
        ratio = log_sigma(proposal, y - X @ beta) - log_sigma(sigma, y - X @ beta)
        if np.log(rng.random()) < ratio + np.log(proposal / sigma):
            sigma = proposal
        rows.append([*beta, sigma])
    kept = np.array(rows[settings.warmup :])
    effect = kept[:, :4].reshape(-1, 2, 2)
    return {"effect": effect, "slope": kept[:, 4], "mu": kept[:, 5], "sigma": kept[:, 6]}


def log_density(data: dict[str, Any], point: dict[str, Any]) -> float:
    beta = np.append(point["effect"], [point["slope"], point["mu"]])
    prior = float(-beta @ prior_precision() @ beta / 2)
    return prior + log_sigma(point["sigma"], data["y"] - design(data) @ beta)
