"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Manifest = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="The manifest. [default: the nearest harness.toml, or the documented models]",
    ),
]
Models = Annotated[
    list[str] | None, Option("--model", metavar="NAME", help="A model; repeatable. [default: all]")
]
Engines = Annotated[
    list[str] | None,
    Option("--engine", metavar="NAME", help="Only this engine or implementation; repeatable."),
]
Data = Annotated[Path | None, Option(metavar="FILE", help="Use this table or JSON as the data.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same draws.")]
Jobs = Annotated[int | None, Option(min=1, help="Fits at a time. [default: one for each core]")]
Fresh = Annotated[bool, Option("--fresh", help="Refit, whatever the cache holds.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where the run is stored.")]


def split(names: list[str] | None) -> tuple[str, ...]:
    """`--engine a,b` means `--engine a --engine b`."""
    return tuple(part.strip() for name in names or () for part in name.split(","))
