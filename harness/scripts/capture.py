"""What running a script asks for, and what it finds."""

from dataclasses import dataclass, field
from typing import Any

from harness.core.draws import Values
from harness.core.source import Place
from harness.engines.port import Generated


@dataclass(frozen=True)
class ScriptRequest:
    file: str
    files: tuple[str, ...]  # the script, and all that its code names
    project: str  # the folder that the script sees, from the manifest's
    start: str  # its working directory, likewise
    arguments: tuple[str, ...] = ()
    salt: int = 0  # added to every seed, to tell simulated data from real


@dataclass(frozen=True)
class Capture:
    """One fit that a script would have made."""

    place: Place
    engine: str = ""
    file: str = ""  # its model file, if the user keeps one
    generated: Generated | None = None  # or else the one that we made
    data: Values = field(default_factory=dict)
    inits: Values = field(default_factory=dict)
    monitors: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    sealed: bool = False  # the data is part of the model, and `data` only shows it
    refusal: str = ""
    passed_over: tuple[str, ...] = ()  # the failures before it, which it seems not to need
    simulated: tuple[str, ...] = ()  # the data that changes with the seed
    borrowed: bool = False  # that data is another script's


@dataclass(frozen=True)
class Transcript:
    captures: list[Capture]
    failures: list[str]  # of statements, each with its file and line
    missed_a_file: bool
    drew_random_numbers: bool

    @property
    def sound(self) -> int:
        return sum(not each.refusal for each in self.captures)

    @property
    def unsound(self) -> bool:
        return not 0 < self.sound == len(self.captures)
