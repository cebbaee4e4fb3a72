"""How often `check` decides pairs written in each language's own idiom, and their faintly wrong
twins: `python -m benchmarks.equivalence [NAME ...]`.

It fails if a right pair differs or a wrong twin passes.
"""

import json
import sys
import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.project.choices import Choices
from harness.runs.records import DensityPair
from harness.tasks.queue import Resources
from harness.workflows.check import check_models

PAIRS = Path(__file__).with_name("pairs")
ENGINES = {".R": "nimble", ".stan": "stan", ".py": "pymc"}


@dataclass(frozen=True)
class Trial:
    status: int
    found: DensityPair | None
    reason: str
    seconds: float


def load_pair(name: str) -> dict[str, Any]:
    return tomllib.loads((PAIRS / f"{name}.toml").read_text(encoding="utf-8"))


def twin_sources(pair: dict[str, Any]) -> dict[str, str]:
    twin, sources = pair["twin"], dict(pair["sources"])
    return sources | {twin["file"]: sources[twin["file"]].replace(twin["old"], twin["new"])}


def check(pair: dict[str, Any], sources: dict[str, str], folder: Path) -> Trial:
    lines = ["[models.m]", 'data = "data.json"', f"variables = {json.dumps(pair['variables'])}"]
    lines += [pair.get("keys", ""), "[models.m.implementations]"]
    for file, text in sources.items():
        (folder / file).write_text(text, encoding="utf-8")
        lines.append(
            f'{Path(file).stem} = {{ engine = "{ENGINES[Path(file).suffix]}", file = "{file}" }}'
        )
    (folder / "data.json").write_text(json.dumps(pair["data"]))
    (folder / "harness.toml").write_text("\n".join(lines))
    started = time.perf_counter()
    run = check_models(folder, Choices(), Resources(fresh=True), None, "")
    model = run.models["m"]
    reasons = (each.reason for each in model.implementations.values() if not model.densities)
    found = next(iter(model.densities), None)
    return Trial(
        run.exit_status,
        found,
        " ".join([*reasons, f"{found.detail} {found.places} {found.inputs}" if found else ""]),
        time.perf_counter() - started,
    )


def lines_at_fault(pair: dict[str, Any]) -> set[tuple[str, int]]:
    twin = pair["twin"]
    return {
        (file, number)
        for file, text in twin_sources(pair).items()
        for number, line in enumerate(text.split("\n"), 1)
        if twin["at" if file == twin["file"] else "counterpart"] in line
    }


def how_named(wanted: set[tuple[str, int]], found: DensityPair | None) -> str:
    places, inputs = (
        {(each.file, each.line) for each in lines}
        for lines in ((found.places, found.inputs) if found else ([], []))
    )
    grades = {
        "exactly": places == wanted,
        "among others": places > wanted,
        "as an input": places | inputs >= wanted,
        "one side": bool((places | inputs) & wanted),
    }
    return next((grade for grade, earned in grades.items() if earned), "no")


def main() -> int:
    counts: Counter[str] = Counter()
    names = sys.argv[1:] or sorted(path.stem for path in PAIRS.glob("*.toml"))
    print("| Pair | Right | Twin | Lines | Seconds | Twin's |\n|---|---|---|---|--:|--:|")
    for name in names:
        pair = load_pair(name)
        with tempfile.TemporaryDirectory() as folder:
            right, twin = (
                check(pair, each, Path(folder)) for each in (pair["sources"], twin_sources(pair))
            )
        lines = how_named(lines_at_fault(pair), twin.found)
        verdicts = [
            {0: "agree", 1: "differ"}.get(each.status, "undecided") for each in (right, twin)
        ]
        counts.update(
            [f"right pairs {verdicts[0]}", f"twins {verdicts[1]}", f"lines named: {lines}"]
        )
        cells = [name, *verdicts, lines, f"{right.seconds:.1f}", f"{twin.seconds:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
        for trial, as_meant in (right, right.status == 0), (twin, lines not in ("one side", "no")):
            if not as_meant:
                print(f"    {trial.reason[:700]}", file=sys.stderr)
    print(
        f"\nOf {len(names)}: "
        + "; ".join(f"{key} {count}" for key, count in sorted(counts.items()))
    )
    return counts["right pairs differ"] + counts["twins agree"]


if __name__ == "__main__":
    sys.exit(main())
