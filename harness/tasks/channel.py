"""Messages between a launcher and its owner, over two plain pipes."""

import pickle
from typing import IO, Any


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: object) -> None:
        self._outgoing.write(pickle.dumps(message))
        self._outgoing.flush()

    def receive(self) -> Any:
        """Raises `EOFError` once the other side has gone."""
        try:
            return pickle.load(self._incoming)
        except pickle.UnpicklingError as error:  # it was cut off
            raise EOFError from error
