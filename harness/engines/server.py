"""A compiled program of ours, which keeps a model loaded and answers with rows of numbers."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from harness.core.draws import Array
from harness.core.errors import FitError


class Server:
    def __init__(self, executable: Path, *arguments: object) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        self._process = subprocess.Popen(
            [executable, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        assert self._process.stdin and self._process.stdout
        self._to, self._from = self._process.stdin, self._process.stdout

    def words(self) -> list[str]:
        """Of its next line of text."""
        if not (line := self._from.readline()):
            raise self.failure()
        return line.decode().split()

    def ask(self, command: int, rows: Array, width: int) -> Array:
        """An answer of this width to each row."""
        self._to.write(np.array([command, *rows.shape, width], np.intc).tobytes())
        self._to.write(np.ascontiguousarray(rows, float).tobytes())
        self._to.flush()
        answer = self._from.read(8 * len(rows) * width)
        if len(answer) < 8 * len(rows) * width:
            raise self.failure()
        return np.frombuffer(answer).reshape(len(rows), width)

    def failure(self) -> FitError:
        self._errors.seek(0)
        said = self._errors.read()[-1000:].decode(errors="replace")
        return FitError(said.strip() or "It crashed.")

    def close(self) -> None:
        self._process.communicate()
        self._errors.close()


def call(command: list[str]) -> str:
    """Run a build tool, with its complaints in the log."""
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    print(done.stderr, end="")
    if done.returncode:
        raise FitError(done.stderr.strip()[-2000:])
    return done.stdout
