"""A limit on the tasks at work, which serves them in their order."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

Answer = TypeVar("Answer")


class Slots:
    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: dict[int, Callable[[], bool]] = {}  # whether each ticket is ready to work
        self._changed = threading.Condition()

    @contextmanager
    def held(self, ticket: int) -> Iterator[None]:
        """The lowest ticket goes first."""
        self._take(ticket, lambda: True)
        try:
            yield
        finally:
            self._give(1)

    def wait_for(self, answer: Future[Answer], ticket: int) -> Answer:
        """Lend a held slot to other tasks until the answer comes, without losing one's turn."""
        answer.add_done_callback(lambda _: self._give(0))
        with self._changed:
            self._give(1)
            self._take(ticket, answer.done)
        return answer.result()

    def _take(self, ticket: int, is_ready: Callable[[], bool]) -> None:
        def is_next() -> bool:
            ready = [each for each, is_ready in self._waiting.items() if is_ready()]
            return self._free > 0 and ticket == min(ready, default=None)

        with self._changed:
            self._waiting[ticket] = is_ready
            self._changed.wait_for(is_next)
            del self._waiting[ticket]
            self._give(-1)

    def _give(self, count: int) -> None:
        with self._changed:
            self._free += count
            self._changed.notify_all()
