"""Rat tumours: a Beta-Binomial model with uniform hyperpriors."""

from typing import Any

import numpyro
import numpyro.distributions as dist


def model(N: int, n: Any, y: Any) -> None:
    phi1 = numpyro.sample("phi1", dist.Uniform(0, 1))
    phi2 = numpyro.sample("phi2", dist.Uniform(0, 1000))
    alpha = numpyro.deterministic("alpha", phi1 / phi2**2)
    beta = numpyro.deterministic("beta", (1 - phi1) / phi2**2)
    with numpyro.plate("experiment", N):
        theta = numpyro.sample("theta", dist.Beta(alpha, beta))
        numpyro.sample("y", dist.Binomial(n, theta), obs=y)
