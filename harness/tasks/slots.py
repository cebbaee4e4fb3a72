"""A limit on the tasks at work, which serves them in their order."""

import heapq
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: list[int] = []
        self._changed = threading.Condition()

    @contextmanager
    def held(self, ticket: int) -> Iterator[None]:
        """The lowest ticket goes first."""
        self._take(ticket)
        try:
            yield
        finally:
            self._give()

    @contextmanager
    def lent(self, ticket: int) -> Iterator[None]:
        """Let another task have a held slot meanwhile."""
        self._give()
        try:
            yield
        finally:
            self._take(ticket)

    def _take(self, ticket: int) -> None:
        with self._changed:
            heapq.heappush(self._waiting, ticket)
            self._changed.wait_for(lambda: self._free and self._waiting[0] == ticket)
            heapq.heappop(self._waiting)
            self._free -= 1
            self._changed.notify_all()

    def _give(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify_all()
