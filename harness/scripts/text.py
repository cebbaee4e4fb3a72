"""What can be told of a script from its text."""

import json
import re
from pathlib import Path

from harness.core.source import read_source

DOCUMENTS = (".rmd", ".qmd")
SUFFIXES = (".r", ".py", ".ipynb", *DOCUMENTS)
R_FITTERS = (
    *("nimbleMCMC", "runMCMC", "jags.model", "jags", "jags2", "jags.parallel", "jags.basic"),
    *("run.jags", "autorun.jags", "bugs", "stan", "sampling", "brm"),
)
# A call that fits a model.
FITS = {
    "r": rf"(?<![\w.$])(?:{'|'.join(map(re.escape, R_FITTERS))})\(|\$(?:run|sample)\(",
    "python": r"\b(?:pm3?|pymc3?|mc|nutpie)\.(?:sample|sample_smc|fit)\(|_nuts\(|\bmcmc\w*\.run\("
    r"|\.sampling\(|\.sample\([^()]*\b(?:data|chains|num_chains|tune)\s*=|\bMCMC\(.*\)\.run\(",
}
CHUNK = re.compile(r"^ *```+ *\{(\w+)([^\n]*)\} *\n(.*?)^ *```+ *$", re.MULTILINE | re.DOTALL)
UNEVALUATED = re.compile(r"eval\s*=\s*F|#\|\s*eval:\s*false")
R_LOADS = re.compile(
    r"""\b(?:library|require|requireNamespace)\(\s*["']?([A-Za-z][\w.]*)|([A-Za-z][\w.]*):::?\w"""
)
R_IMPLIED = {"doParallel": "foreach", ".json": "jsonlite"}  # by our stand-ins
R_LISTS = re.compile(r"\b(?:p_load|c|list)\(([^()]*)\)")


def split_choice(reference: str) -> tuple[str, int | None]:
    """`script.R:2` is the second model that the script fits."""
    file, _, number = reference.rpartition(":")
    chosen = number.isdecimal() and file.lower().endswith(SUFFIXES)
    return (file, int(number)) if chosen else (reference, None)


def language_of(path: Path) -> str:
    """A document with both languages is in the one that fits a model."""
    suffix = path.suffix.lower()
    if suffix == ".ipynb":
        kernel = json.loads(path.read_bytes()).get("metadata", {}).get("kernelspec", {})
        return "r" if kernel.get("language", "").lower() == "r" else "python"
    if suffix in DOCUMENTS:
        python = code_of(path, "python")
        in_python = python.strip() and not fits_a_model(code_of(path, "r"), "r")
        return "python" if in_python else "r"
    return "python" if suffix == ".py" else "r"


def code_of(path: Path, language: str) -> str:
    """With each line where it is in the file."""
    text = read_source(path)
    if path.suffix.lower() not in DOCUMENTS:
        return text
    lines = [""] * (text.count("\n") + 1)
    for chunk in CHUNK.finditer(text):
        engine, options, body = chunk.groups()
        at, own = text.count("\n", 0, chunk.start()), body.split("\n")
        target = re.search(r"""output.var\s*[=:]\s*["']?([\w.]+)""", options + body)
        if UNEVALUATED.search(options + body):
            continue
        if engine.lower() == language:
            lines[at + 1 : at + len(own)] = own[:-1]
        elif engine == "stan" and target and language == "r":
            opening = f'{target[1]} <- rstan::stan_model(model_code = r"---('
            lines[at : at + len(own) + 1] = [opening, *own[:-1], ')---")']
    return "\n".join(lines)


def without_comments(code: str) -> str:
    return re.sub(r"(?m)^\s*#.*|\s#\s.*", "", code)


def fits_a_model(code: str, language: str) -> bool:
    return bool(re.search(FITS[language], without_comments(code)))


def r_packages_in(code: str) -> set[str]:
    """Names in a list count if the script loads packages by a variable. Some may be none."""
    code = without_comments(code)
    found = {one or other for one, other in R_LOADS.findall(code)}
    found |= {package for mention, package in R_IMPLIED.items() if mention in code}
    for line in re.findall(
        r"(?im)^.*(?:p_load|pac?ka?ges|pkgs?|libs|librar(?:y|ies))\b.*\([^()]*\)", code
    ):
        for members in R_LISTS.findall(line):
            found.update(re.findall(r"[A-Za-z][\w.]*", members))
    return found
