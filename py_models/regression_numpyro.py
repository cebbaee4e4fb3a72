"""Lung cancer deaths: Poisson regression with an offset."""

from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist


def model(E: Any, X1: Any, X2: Any, Y: Any) -> None:
    beta0 = numpyro.sample("beta0", dist.Normal(0, 100))
    beta1 = numpyro.sample("beta1", dist.Normal(0, 100))
    beta2 = numpyro.sample("beta2", dist.Normal(0, 100))
    numpyro.sample("Y", dist.Poisson(E * jnp.exp(beta0 + beta1 * X1 + beta2 * X2)), obs=Y)
    numpyro.deterministic("base", jnp.exp(beta0))
    numpyro.deterministic("RR", jnp.exp(beta1))
