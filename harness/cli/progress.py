"""Progress on standard error: live on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from harness.report.words import printable
from harness.tasks.queue import ENDINGS, Watcher


@contextmanager
def showing_progress() -> Iterator[Watcher]:
    phases: dict[str, tuple[str, float]] = {}
    console = Console(stderr=True)

    def watch(label: str, phase: str) -> None:
        if phases.get(label, ("",))[0] != phase:
            phases[label] = phase, time.monotonic()
            if not console.is_terminal and phase not in ("waiting", "starting"):
                sys.stderr.write(printable(f"{label}: {phase}\n"))

    def picture() -> Group:
        now = dict(phases)
        ended = sum(phase in ENDINGS for phase, _ in now.values())
        running = (
            Text(printable(f"{label}: {phase} ({time.monotonic() - since:.0f} s)"))
            for label, (phase, since) in now.items()
            if phase not in (*ENDINGS, "waiting")
        )
        bar = ProgressBar(len(now) or 1, ended, width=40)
        return Group(bar, Text(f" {ended} of {len(now)} tasks"), *running)

    if console.is_terminal:
        with Live(console=console, get_renderable=picture, transient=True):
            yield watch
    else:
        yield watch
