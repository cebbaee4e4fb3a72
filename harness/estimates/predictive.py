"""WAIC and LOO, computed one way for every engine from the pointwise log likelihood."""

import warnings
from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

import numpy as np

from harness.core.draws import Array, Draws
from harness.core.errors import InputError
from harness.runs.records import Predictive

MAX_DRAWS = 4000
HIGH_PARETO_K = 0.7

LogLikelihood = Callable[[Mapping[str, Any], dict[str, Array]], Array]


def predictive(log_likelihood: LogLikelihood, data: Mapping[str, Any], draws: Draws) -> Predictive:
    """`log_likelihood(data, draws)` takes and returns arrays with the draws on the first axis."""
    from arviz_stats.base import array_stats  # a second to import, and few models need it
    from scipy.special import logsumexp

    step = ceil(draws.chains * draws.length / MAX_DRAWS)
    flat = {name: a[:, ::step].reshape(-1, *a.shape[2:]) for name, a in draws.values.items()}
    count = len(next(iter(flat.values())))
    pointwise = np.asarray(log_likelihood(data, flat))
    if pointwise.ndim < 2 or len(pointwise) != count:
        raise InputError(f"It gave shape {pointwise.shape}, not ({count} draws, observations).")
    pointwise = np.ascontiguousarray(pointwise.reshape(count, -1).T)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # high Pareto k is counted below
        log_weights, pareto_k = array_stats.psislw(pointwise, r_eff=1)
    fitted = logsumexp(pointwise, axis=1) - np.log(count)
    left_out = logsumexp(pointwise + log_weights, axis=1) - logsumexp(log_weights, axis=1)
    p_waic = pointwise.var(axis=1, ddof=1).sum()
    return Predictive(
        waic=-2 * (fitted.sum() - p_waic),
        p_waic=p_waic,
        loo=-2 * left_out.sum(),
        p_loo=(fitted - left_out).sum(),
        loo_se=2 * np.sqrt(len(left_out) * left_out.var()),
        high_pareto_k=int((pareto_k > HIGH_PARETO_K).sum()),
    )
