"""Interpret a PyTensor graph at many points: compiling it would take longer."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.replace import clone_replace, vectorize_graph
from pytensor.graph.rewriting.utils import rewrite_graph

from harness.core.draws import Array

REWRITES = ("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize")
LONG_SUMS = ("local_add_canonizer", "flatten_nested_add_mul")  # NumPy adds 32 terms at most


class Batched:
    """Its inputs and outputs have a row for each point."""

    def __init__(self, inputs: list[Any], outputs: list[Any]) -> None:
        self._inputs = inputs
        self._outputs = rewrite_graph(
            clone_replace(outputs), include=REWRITES, exclude=LONG_SUMS, clone=False
        )
        self._vectorises = True

    def __call__(self, arrays: list[Array]) -> list[Array]:
        arrays = [a.astype(each.dtype) for a, each in zip(arrays, self._inputs, strict=True)]
        if self._vectorises:
            with suppress(Exception):  # PyTensor vectorises some graphs wrongly, or not at all
                return self._all_at_once(arrays)
        rows = [self._plain(*map(np.asarray, point)) for point in zip(*arrays, strict=True)]
        self._vectorises = False
        return [np.array(each) for each in zip(*rows, strict=True)]

    def _all_at_once(self, arrays: list[Array]) -> list[Array]:
        return [
            np.broadcast_to(array, (len(arrays[0]), *array.shape[array.ndim - output.ndim :]))
            for array, output in zip(self._vectorised(*arrays), self._outputs, strict=True)
        ]

    @cached_property
    def _vectorised(self) -> Any:
        stacked = {x: pt.tensor(dtype=x.dtype, shape=(None, *x.type.shape)) for x in self._inputs}
        return _interpreted(list(stacked.values()), vectorize_graph(self._outputs, stacked))

    @cached_property
    def _plain(self) -> Any:
        return _interpreted(self._inputs, self._outputs)


def _interpreted(inputs: list[Any], outputs: list[Any]) -> Any:
    return pytensor.function(inputs, outputs, Mode("py", None), on_unused_input="ignore")
