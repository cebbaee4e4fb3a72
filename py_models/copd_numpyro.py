"""COPD deaths: a Poisson-Gamma model of relative risks."""

from typing import Any

import numpyro
import numpyro.distributions as dist


def model(N: int, E: Any, Y: Any) -> None:
    a = numpyro.sample("a", dist.Exponential(1))
    b = numpyro.sample("b", dist.Exponential(1))
    with numpyro.plate("area", N):
        theta = numpyro.sample("theta", dist.Gamma(a, b))
        numpyro.sample("Y", dist.Poisson(E * theta), obs=Y)
