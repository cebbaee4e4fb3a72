"""Stan's CSV files, one chain each, as CmdStan and RStan write them."""

import re
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from harness.core.columns import from_columns
from harness.core.draws import Draws
from harness.core.errors import InputError
from harness.core.limits import check_size
from harness.formats.bulk import in_blocks, parse_lines
from harness.formats.chains import check_lengths, column_places, with_stats
from harness.formats.files import open_text, reading

SETTING = re.compile(r"#\s*(\w+)\s*=(.*)")
DOTTED = re.compile(r"(\w+)((?:\.\d+)+)")
TIMING = re.compile(r"(\d+\.?\d*(?:e[+-]?\d+)?) seconds \((Warm-up|Sampling)\)")
NOT_MCMC = {
    "optimize": "optimiser",
    "optim": "optimiser",
    "variational": "variational inference",
    "pathfinder": "Pathfinder",
    "laplace": "Laplace approximation",
}


@dataclass(frozen=True)
class Chain:
    """What one file holds, known before any number in it is parsed."""

    path: Path
    settings: dict[str, str]
    names: list[str]
    lines: set[int]  # the numbers of the lines that hold draws, after warm-up


def read_stan_csv(paths: list[Path]) -> Draws:
    """Read files known to be one fit's chains, in the order given, without their warm-up."""
    return _assemble([_survey(path) for path in paths])


def read_stan_chain(path: Path) -> Draws:
    return read_stan_csv([path])


def read_stan_folder(paths: list[Path]) -> Draws:
    """Read files that merely share a folder, once they prove to be one fit's chains."""
    chains = [_survey(path) for path in paths]
    for one, other in combinations(chains, 2):
        if cause := _why_not_one_fit(one, other):
            raise InputError(
                f"{one.path.name} and {other.path.name} {cause}. Keep one fit in a folder."
            )
    return _assemble(chains)


def elapsed_seconds(path: Path) -> tuple[float, float]:
    """The warm-up and sampling time that one chain reports."""
    with reading(path), open_text(path) as file:
        comments = "".join(line for line in file if line.startswith("#"))
        seconds = {phase: float(value) for value, phase in TIMING.findall(comments)}
        if len(seconds) < 2:
            raise InputError("There is no elapsed time, so the run did not finish.")
    return seconds["Warm-up"], seconds["Sampling"]


def is_stan_csv(path: Path) -> bool:
    """Whether a text file opens with Stan's comments, however it has been saved since."""
    with reading(path), open_text(path) as file:
        return any("stan_version_major" in line for line in islice(file, 20))


def _survey(path: Path) -> Chain:
    settings: dict[str, str] = {}
    names: list[str] = []
    lines: list[int] = []
    with reading(path), open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line.startswith(("#", '"#')):
                if not names and (match := SETTING.match(line)):
                    value = match[2].replace("(Default)", "").strip(", \t")
                    settings.setdefault(match[1], value)  # the first `file` is the data
            elif not line.strip(", \t\n"):
                continue
            elif not names:
                names = [name.strip('" \n') for name in line.split(",")]
                _check_mcmc(settings, names)
            elif line.count(",") + 1 != len(names) or not line.endswith("\n"):
                raise InputError(f"Line {number} is cut off, or does not have {len(names)} cells.")
            else:
                lines.append(number)
        warmup, kept = _expected_rows(settings)
        if len(lines) != warmup + kept:
            cause = "It was cut off, or the run did not finish"
            raise InputError(
                f"The file has {len(lines):,} rows, but its settings call for {warmup + kept:,}. "
                f"{cause if len(lines) < warmup + kept else 'It should hold one chain'}."
            )
    return Chain(path, settings, names, set(lines[warmup:]))


def _check_mcmc(settings: dict[str, str], names: list[str]) -> None:
    method = settings.get("method", "sample")
    if method not in ("sample", "sampling"):
        raise InputError(f"This is Stan's {NOT_MCMC.get(method, method)} output, not MCMC draws.")
    if "lp__" not in names:
        raise InputError("There is no 'lp__' column between commas. Use the file as Stan wrote it.")
    last = names[-1].removeprefix("g_")
    if {last, f"p_{last}", f"g_{last}"} <= set(names) and settings.get("diagnostic_file"):
        raise InputError("This is Stan's diagnostic file, not its draws.")


def _expected_rows(settings: dict[str, str]) -> tuple[int, int]:
    """The numbers of saved warm-up rows and of draws. RStan's `iter` includes warm-up."""
    try:
        thin = int(settings["thin"])
        warmup = int(settings.get("num_warmup") or settings["warmup"])
        draws = int(settings.get("num_samples") or int(settings["iter"]) - warmup)
        saved = settings["save_warmup"].lower() in ("1", "true")
        if settings.get("algorithm", "").lower() == "fixed_param" or not saved:
            warmup = 0
        return -(-warmup // thin), -(-draws // thin)
    except (KeyError, ValueError, ZeroDivisionError) as error:
        raise InputError(
            "Stan's opening comments are missing or damaged, so warm-up cannot be told from "
            "draws. Use the file as Stan wrote it."
        ) from error


def _why_not_one_fit(one: Chain, other: Chain) -> str | None:
    for setting, what in ("model", "models"), ("file", "data files"):
        if one.settings.get(setting) != other.settings.get(setting):
            return f"come from different {what}"
    # Runs made by hand all have the default id, 0 or 1, and one process may repeat its own.
    chain_id = one.settings.get("id", "0")
    numbered = chain_id not in ("0", "1") and one.settings.get("num_chains", "1") == "1"
    if numbered and chain_id == other.settings.get("id"):
        return f"are both chain {chain_id}"
    return None


def _assemble(chains: list[Chain]) -> Draws:
    first = chains[0]
    with reading(first.path.parent if len(chains) > 1 else first.path):
        places = column_places({str(chain.path): chain.names for chain in chains})
        check_lengths({str(chain.path): len(chain.lines) for chain in chains})
        check_size(len(chains) * len(first.lines) * len(first.names))
        values = np.empty((len(chains), len(first.lines), len(first.names)))
        for chain, columns, out in zip(chains, places, values, strict=True):
            with reading(chain.path), open_text(chain.path) as file:
                lines = (line for line in enumerate(file, 1) if line[0] in chain.lines)
                for rows, block in in_blocks(lines, len(columns)):
                    out[rows, columns] = parse_lines(block, chain.names, ",")
        return with_stats(from_columns([_bracketed(name) for name in first.names], values))


def _bracketed(name: str) -> str:
    """`x.2.1` as `x[2,1]`. Parts of tuples and complex numbers keep their names, as scalars."""
    match = DOTTED.fullmatch(name)
    return f"{match[1]}[{match[2][1:].replace('.', ',')}]" if match else name
