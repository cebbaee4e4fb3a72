"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
Data = Annotated[Path | None, Option(metavar="FILE", help="Use this file as the data.")]
Files = Annotated[
    list[str] | None,
    Argument(
        metavar="[FILE]...", help="Scripts, model files or stored draws, in place of a manifest."
    ),
]
Variables = Annotated[
    list[str] | None, Option("--variable", metavar="NAME", help="Only this variable; repeatable.")
]
Renames = Annotated[
    list[str] | None,
    Option(
        "--rename", metavar="OLD=NEW", help="Two names for one thing, as in 'beta[1]=intercept'."
    ),
]
Indices = Annotated[
    list[str] | None,
    Option("--index", metavar="NAME", help="Data that indexes from 1; repeatable."),
]
Inits = Annotated[Path | None, Option(metavar="FILE", help="Starting values for the files.")]
Arguments = Annotated[
    list[str] | None,
    Option("--argument", metavar="TEXT", help="Pass this to the scripts; repeatable."),
]
Save = Annotated[bool, Option("--save", help="Write the manifest that the files imply.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same draws.")]
Jobs = Annotated[int | None, Option(min=1, help="Fits at a time. [default: one for each core]")]
Fresh = Annotated[bool, Option("--fresh", help="Refit, whatever the cache holds.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where the run is stored.")]


def split(names: list[str] | None) -> tuple[str, ...]:
    """`--engine a,b` means `--engine a --engine b`."""
    parts = (part for name in names or () for part in re.split(r",(?![^[]*\])", name))
    return tuple(map(str.strip, parts))
