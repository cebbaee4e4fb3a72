from typing import Any

import numpyro
import numpyro.distributions as dist


def model(N: int, hours: Any, failures: Any = None) -> None:
    b = numpyro.sample("b", dist.Exponential(1))
    with numpyro.plate("machine", N):
        rate = numpyro.sample("rate", dist.Gamma(2, b))
        numpyro.sample("failures", dist.Poisson(rate * hours), obs=failures)
