"""Rat tumours: a Beta-Binomial model with exponential hyperpriors."""

from typing import Any

import numpyro
import numpyro.distributions as dist


def model(N: int, n: Any, y: Any) -> None:
    alpha = numpyro.sample("alpha", dist.Exponential(0.001))
    beta = numpyro.sample("beta", dist.Exponential(0.001))
    with numpyro.plate("experiment", N):
        theta = numpyro.sample("theta", dist.Beta(alpha, beta))
        numpyro.sample("y", dist.Binomial(n, theta), obs=y)
