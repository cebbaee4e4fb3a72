"""Run each edit of the catalogue beside three right implementations, at default settings.

`python -m benchmarks.planted` fails unless every error is caught and blamed on the edited
implementation alone, and every rewrite agrees.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import harness
from benchmarks.catalogue import ERRORS, REWRITES, Edit
from harness.runs.records import Implementation

SOURCES = Path(__file__).with_name("plots")
FILES = {
    "python": "plots_gibbs.py",
    "r": "plots_gibbs.R",
    "stan": "plots.stan",
    "pymc": "plots_pymc.py",
    "nimble": "plots.R",
}
PEERS = ("python", "r", "stan")


def try_edit(edit: Edit, folder: Path) -> tuple[Implementation, bool]:
    """The edited implementation's record, and whether all its peers were cleared."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    text = (SOURCES / FILES[edit.engine]).read_text()
    for old, new in edit.changes.items():
        if text.count(old) != 1:
            raise ValueError(f"{edit.title}: '{old}' occurs {text.count(old)} times")
        text = text.replace(old, new)
    file = f"edited_{FILES[edit.engine]}"
    (folder / file).write_text(text)
    lines = [
        "[models.plots]",
        'data = "plots.csv"',
        'indices = ["soil", "seed"]',
        'variables = ["mu", "effect", "slope", "sigma"]',
        "[models.plots.implementations]",
        *(f'{peer} = {{ engine = "{peer}", file = "{FILES[peer]}" }}' for peer in PEERS),
        f'edited = {{ engine = "{edit.engine}", file = "{file}", options = {{{edit.options}}} }}',
    ]
    (folder / "harness.toml").write_text("\n".join(lines))
    found = harness.run(manifest=folder).summary.models["plots"].implementations
    return found["edited"], all(found[peer].verdict == "agree" for peer in PEERS)


def is_caught(edited: Implementation) -> bool:
    """A chain that starts in its burn-in is not a sample, so it is refused and not compared."""
    return edited.verdict == "differ" or "Drop the burn-in" in edited.reason


def main() -> int:
    misses = 0
    print("| Edit | Engine | Verdict | Caught by | Peers agree |\n|---|---|---|---|---|")
    for edit in ERRORS + REWRITES:
        with tempfile.TemporaryDirectory() as folder:
            edited, cleared = try_edit(edit, Path(folder))
        right = is_caught(edited) if edit in ERRORS else edited.verdict == "agree"
        misses += not (right and cleared)
        checks = ", ".join(edited.caught_by) or ("" if edited.verdict == "agree" else edited.reason)
        cells = edit.title, edit.engine, edited.verdict, checks, "yes" if cleared else "NO"
        print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\n{misses} of {len(ERRORS)} errors and {len(REWRITES)} rewrites were misjudged.")
    return misses


if __name__ == "__main__":
    sys.exit(main())
