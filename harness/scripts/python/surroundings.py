"""What a Python script finds changed around it: its files, its seeds and its processes."""

import builtins
import concurrent.futures
import io
import multiprocessing
import multiprocessing.pool
import os
import random
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from harness.scripts.python.guards import Unavailable
from harness.scripts.recording import Recorder
from harness.scripts.view import View

RANDOM = re.compile(r"random|\.(rvs|draw)\(|sample_prior|(?<!pm)\.sample\(|\bdatasets\b")
# The mode in which each of a function's leading arguments is used.
CHANGERS = [
    (os, dict.fromkeys(["remove", "unlink", "rmdir", "mkdir", "chmod", "utime", "truncate"], "a")),
    (os, {"rename": "aw", "replace": "aw"}),
    (shutil, {"rmtree": "a"}),
]


@contextmanager
def confine(view: View) -> Iterator[None]:
    busy = False  # the view uses these functions too

    def located(path: Any, mode: str) -> Any:
        nonlocal busy
        if busy or not isinstance(path, str | os.PathLike):
            return path
        name, busy = os.fsdecode(path), True
        try:
            if mode != "w" and (why := view.spoilt.get(Path(name).name)):
                raise Unavailable(why)
            return view.folder(name) if mode == "d" else view.locate(name, mode)
        finally:
            busy = False

    def redirected(function: Callable[..., Any], modes: Callable[..., str]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            paths = (
                []
                if named.get("dir_fd")
                else [*map(located, arguments, modes(*arguments, **named))]
            )
            return function(*paths, *arguments[len(paths) :], **named)

        return call

    def of_open(file: Any = None, mode: str = "r", *rest: Any, **named: Any) -> str:
        return "w" if "w" in mode else "a" if set(mode) & set("ax+") else "r"

    def of_flags(file: Any, flags: int, *rest: Any, **named: Any) -> str:
        return "w" if flags & os.O_TRUNC else "a" if flags & (os.O_WRONLY | os.O_RDWR) else "r"

    hooks: list[tuple[Any, str, Callable[..., str]]] = [
        *((module, "open", of_open) for module in (builtins, io)),
        (os, "open", of_flags),
        (os, "chdir", lambda *_: "d"),
    ]
    for module, functions in CHANGERS:
        hooks += [(module, n, lambda *_, m=modes, **__: m) for n, modes in functions.items()]
    with ExitStack() as stack:
        for module, name, modes_of in hooks:
            stack.enter_context(
                patch.object(module, name, redirected(getattr(module, name), modes_of))
            )
        yield


def salt_seeds(recorder: Recorder) -> None:
    """A script without a seed gets one of ours, so that its capture can be repeated."""
    salt, unseeded = recorder.request.salt, iter(range(10**6, 10**7))

    def salted(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(seed: Any = None, *rest: Any, **named: Any) -> Any:
            seed = next(unseeded) if seed is None else seed
            return function(
                seed + salt if isinstance(seed, int | np.integer) else seed, *rest, **named
            )

        return call

    recorder.drew_random_numbers = bool(RANDOM.search(recorder.code))
    np.random.seed(salt)
    random.seed(salt)
    seeders = [(np.random, name) for name in ("seed", "default_rng", "PCG64", "MT19937")]
    seeders += [(random, "seed")]
    if jax := sys.modules.get("jax"):
        seeders += [(jax.random, "PRNGKey"), (jax.random, "key")]
    for module, name in seeders:
        setattr(module, name, salted(getattr(module, name)))

    class RandomState(np.random.RandomState):
        def __init__(self, seed: Any = None) -> None:
            salted(super().__init__)(seed)

    np.random.RandomState = RandomState  # type: ignore[misc]


def run_serially() -> None:
    """A fit in another process would be lost."""
    threads = concurrent.futures.ThreadPoolExecutor
    vars(concurrent.futures)["ProcessPoolExecutor"] = lambda *_, **__: threads(1)
    vars(multiprocessing)["Pool"] = lambda *_, **__: multiprocessing.pool.ThreadPool(1)
