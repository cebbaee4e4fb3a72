"""The code of the book and the notebook, as they print it, against the documented ports:
`python -m benchmarks.sources FOLDER`.

FOLDER holds their text under `sources/`, and the book's data under `book-data/`. Those are other
people's files. The line numbers here pick the code out of the prose.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import harness
from harness.engines import ENGINES
from harness.tasks import toolchain

ROOT = Path(__file__).resolve().parents[1]
BOOK, NOTEBOOK = "book-chapter-6.txt", "rat-notebook.txt"
COPD_DATA = (46, 47)
LISTINGS: dict[str, tuple[Any, ...]] = {
    "copd_fixed.R": (BOOK, COPD_DATA, (234, 268), (272, 299), (304, 308)),
    "copd_adaptive.R": (BOOK, COPD_DATA, (355, 393), (397, 440), (443, 447)),
    "copd_nimble.R": (BOOK, COPD_DATA, (234, 234), (537, 586)),
    "regression_nimble.R": (BOOK, (598, 598), (602, 655), (659, 670)),
    "regression_rstan.R": (BOOK, (699, 702), (736, 753), (757, 761)),
    "functions/Example6_3.stan": (BOOK, (704, 734)),
    "rats.py": (
        NOTEBOOK,
        (8, 18),
        (20, 22),
        (57, 59),
        (63, 72),
        (74, 76),
        (89, 89),
        (132, 143),
        (145, 147),
    ),
}
# The book's own samplers call no engine, so each is run four times as it is, for its draws.
CHAINS = """
chains <- parallel::mclapply(1:4, mc.cores = 2, function(seed) {{
  set.seed(seed)
  sys.source("{0}.R", run <- new.env())
  with(run, `colnames<-`(cbind(a, b, theta), c("a", "b", sprintf("theta[%d]", 1:N)))[seqaux, ])
}})
saveRDS(chains, "{0}.rds")
"""
# Each documented model's loader, its port, and the sources to set beside that.
MODELS = {
    "copd": ("copd", "a b theta", "copd_fixed.rds", "copd_adaptive.rds", "copd_nimble.R"),
    "regression": (
        "regression",
        "beta0 beta1 beta2 base RR",
        "regression_nimble.R",
        "regression_rstan.R",
    ),
    "rats_exponential": ("rats", "alpha beta theta", "rats.py:1"),
    "rats_uniform": ("rats", "phi1 phi2 alpha beta theta", "rats.py:2"),
}


def write_project(shared: Path) -> None:
    shutil.copytree(shared / "book-data", "data")
    Path("functions").mkdir()
    for file, (source, *spans) in LISTINGS.items():
        lines = (shared / "sources" / source).read_text("utf-8").split("\n")
        code = (line for first, last in spans for line in lines[first - 1 : last])
        Path(file).write_text("\n".join(code) + "\n", "utf-8")
    rats = harness.read_table(ROOT / "data/rat-tumors.csv")
    rows = zip(rats.labels("y"), rats.labels("n"), strict=True)
    Path("rattumor.txt").write_text("y N\n" + "".join(f"{y} {n}\n" for y, n in rows), "utf-8")
    lines = []
    for model, (loader, variables, *files) in MODELS.items():
        lines += [f"[models.{model}]", f'data = "{ROOT}/data/loaders.py:{loader}"']
        lines += [f"variables = {variables.split()}", f"[models.{model}.implementations]"]
        lines += [f'stan.file = "{ROOT}/stan_models/{model}.stan"']
        lines += ["stan.options.adapt_delta = 0.9"]
        lines += [f'pymc = {{ file = "{ROOT}/py_models/{model}_pymc.py" }}']
        lines += [f'"{file}" = {{ file = "{file}" }}' for file in files]
    Path("harness.toml").write_text("\n".join(lines), "utf-8")


def main(shared: Path) -> None:
    os.environ["HARNESS_DATA_DIR"] = str(shared / "book-data")
    environment = toolchain.environment(toolchain.ensure(ENGINES["r"].packages, print))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_project(shared)
        for sampler in "copd_fixed", "copd_adaptive":
            command = ["Rscript", "-e", "compiler::enableJIT(3)", "-e", CHAINS.format(sampler)]
            subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        for name, model in harness.run().summary.models.items():
            for each, found in model.implementations.items():
                print(f"{name:17} {each:20} {found.verdict:13} {found.reason}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
