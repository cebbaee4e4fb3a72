"""IPython's own syntax, as plain Python on the same lines."""

import re

from harness.core.source import CELL

TRANSPARENT = ("time", "capture", "timeit", "prun")  # cell magics whose body is Python
LINES = (
    (r"""^(\s*)%cd +["']?([^"'\n]*).*""", lambda m: f"{m[1]}__import__('os').chdir({m[2]!r})"),
    (r"^(\s*)%run +(?:-i +)?(\S+\.py)", lambda m: f"{m[1]}exec(open({m[2]!r}).read())  #"),
    (r"^(\s*(?:\w+ *= *)?)%time +", lambda m: m[1]),
    (r"^(\s*[\w, ]+= *)[!%].*", lambda m: f"{m[1]}exec('raise OSError(\"No shell is run.\")')"),
    (
        r"^(\s*)(?:!(?!=)|%+[A-Za-z]|\?|[\w.]+\?+$|(?:pip|conda) install ).*",
        lambda m: f"{m[1]}pass",
    ),
)


def without_magics(code: str) -> str:
    """Shell commands and most magics are dropped: they install, download or set up plots."""
    return "\n".join(map(_cell, re.split(f"\n(?={CELL})", code)))


def _cell(cell: str) -> str:
    magic = re.match(rf"(?:{CELL}.*\n)?\s*%%(\w+) *(.*)\n?", cell)
    if magic and magic[1] not in TRANSPARENT:
        writes = magic[1] in ("writefile", "file")
        text = (
            f"__import__('pathlib').Path({magic[2].strip()!r}).write_text({cell[magic.end() :]!r})"
        )
        return text * writes + "\n" * cell.count("\n")
    for pattern, replacement in LINES:
        cell = re.sub(pattern.replace(r"\s", " "), replacement, cell, flags=re.MULTILINE)
    return cell
