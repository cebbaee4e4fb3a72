"""What is taken from scripts with the habits of real ones. No model is compared here."""

import json
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from harness.core.errors import InputError
from harness.project.capturing import Capturer
from harness.project.schema import ImplementationSpec
from harness.tasks.queue import Queue, Resources

pytestmark = pytest.mark.engine

BUGS = "model { mu ~ dnorm(0, 1); for (i in 1:3) { y[i] ~ dnorm(mu, 1) } }"
STAN = "data { vector[3] y; } parameters { real mu; } model { y ~ normal(mu, 1); }"
FILES = {"d.csv": "y\n1\n2\n4\n", "m.bug": BUGS, "m.stan": STAN}
READ_R = 'y <- read.csv("d.csv")$y\n'
JAGS = 'R2jags::jags(list(y = y), NULL, "mu", "m.bug")'
READ_PY = 'import pandas as pd\ny = pd.read_csv("d.csv").y\n'
PYMC = """with pm.Model() as model:
    pm.Normal("y", pm.Normal("mu"), observed=y)
    fit = pm.sample()
"""
CMDSTAN = (
    'import cmdstanpy\nfit = cmdstanpy.CmdStanModel(stan_file="m.stan").sample(data={"y": y})\n'
)


@pytest.fixture(scope="module")
def queue():
    with Queue(Resources()) as queue:
        yield queue


@pytest.fixture
def capture(queue, tmp_path):
    def run(reference, text=None, files=None, **keys):
        script = {} if text is None else {reference.partition(":")[0]: dedent(text)}
        for name, content in (FILES | (files or {}) | script).items() if script else ():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return Capturer(tmp_path, queue).capture(ImplementationSpec(file=reference, **keys), 100)

    return run


R_CALLS = {
    "rjags": (
        "jags",
        """library(rjags); load.module("glm")
        m <- jags.model(textConnection(readLines("m.bug")), list(y = y), function() list(mu = 2))
        update(m, 1e9); s <- coda.samples(m, "mu", 1e9); plot(s)""",
    ),
    "R2jags": (
        "jags",
        """library(R2jags)
        model <- function() { mu ~ dnorm(0, 1) %_% T(0, ); for (i in 1:3) { y[i] ~ dnorm(mu, 1) } }
        jags.parallel(list("y"), list(list(mu = 2)), "mu", model)""",
    ),
    "jagsUI": (
        "jags",
        """library(parallel); cl <- makeCluster(2); clusterExport(cl, "y")
        parLapply(cl, 1:2, function(chain) {
          jagsUI::jags(list(y = y), function() list(mu = 2), "mu", "m.bug", 3, n.iter = 1e9)
        })""",
    ),
    "runjags": (
        "jags",
        """require(runjags)
        run.jags(paste(readLines("m.bug"), "#data# y\\n#monitor# mu"), inits = list(mu = 2))""",
    ),
    "R2WinBUGS": ("jags", 'R2WinBUGS::bugs("y", list(list(mu = 2)), "mu", "m.bug", debug = TRUE)'),
    "R2OpenBUGS": (
        "jags",
        'library(R2OpenBUGS); bugs(list(y = y), list(list(mu = 2)), "mu", 1e9, "m.bug")',
    ),
    "rstan": (
        "stan",
        """library(rstan); rstan_options(auto_write = TRUE)
        m <- stan_model(model_code = readLines("m.stan"))
        sampling(m, init = function() list(mu = 2), pars = "mu")""",
    ),
    "cmdstanr": (
        "stan",
        """pacman::p_load(cmdstanr); m <- cmdstan_model(write_stan_file(readLines("m.stan")))
        m$sample(data = list(y = y), init = list(list(mu = 2)))$summary()""",
    ),
    "nimble": (
        "nimble",
        """library(nimble)
        code <- nimbleCode({ mu ~ dnorm(0, 1); for (i in 1:n) y[i] ~ dnorm(mu, 1) })
        m <- nimbleModel(code, list(n = 3))
        built <- compileNimble(m, mcmc = buildMCMC(m))
        built$m$setData(y = y); m$mu <- 2
        built$mcmc$run(1e9)""",
    ),
}


@pytest.mark.parametrize("package", R_CALLS)
def test_each_r_package(capture, package):
    engine, text = R_CALLS[package]
    found = capture("s.R", f"rm(list = ls())\n{READ_R}{text}")
    assert (found.engine, found.data["y"].tolist(), found.inits["mu"]) == (engine, [1, 2, 4], 2)
    assert found.monitors == ["mu"] * (package != "cmdstanr")
    assert not found.simulated


PYTHON_CALLS = {
    "pymc": ("pymc", f"import pymc as pm\n{PYMC}"),
    "unfitted": ("pymc", "import pymc as pm\n" + PYMC.replace("fit = pm.sample()", "")),
    "cmdstanpy": ("stan", CMDSTAN + "print(fit.summary())"),
    "pystan 2": (
        "stan",
        f"import pystan\npystan.StanModel(model_code={STAN!r}).sampling(dict(y=y))",
    ),
    "pystan 3": ("stan", f"import stan\nstan.build({STAN!r}, data=dict(y=y)).sample(num_chains=4)"),
    "numpyro": (
        "numpyro",
        dedent("""
        import jax, numpyro, numpyro.distributions as dist
        def model(y):
            numpyro.sample("y", dist.Normal(numpyro.sample("mu", dist.Normal())), obs=y)
        numpyro.enable_x64(False)
        fit = numpyro.infer.MCMC(numpyro.infer.NUTS(model), num_warmup=10**8, num_samples=9)
        fit.run(jax.random.PRNGKey(0), jax.numpy.array(y + 1e8) - 1e8)
        fit.print_summary()"""),
    ),
}

if sys.version_info >= (3, 12):  # on 3.11, one of Bambi's dependencies breaks PyMC
    PYTHON_CALLS["bambi"] = "pymc", 'import bambi\nbambi.Model("y ~ 1", y.to_frame()).fit(10**8)'


@pytest.mark.stack
@pytest.mark.parametrize("package", PYTHON_CALLS)
def test_each_python_package(capture, package):
    engine, text = PYTHON_CALLS[package]
    found = capture("s.py", READ_PY + text)
    assert (found.engine, found.simulated) == (engine, ())
    np.testing.assert_allclose(found.data["y"], [1, 2, 4], rtol=1e-15)


def test_brms_writes_its_own_program(capture):
    text = """library(brms)
        d <- read.csv("d.csv")
        brm(y ~ 1, d, prior = prior(normal(0, 7), Intercept), iter = 1e9, file = "m")"""
    found = capture("s.R", text, {"m.rds": "last week's fit"})
    assert (found.data["Y"].tolist(), "Intercept | 0, 7" in found.generated.text) == (
        [1, 2, 4],
        True,
    )


@pytest.mark.stack
def test_a_change_of_data_between_fits_makes_another_model(capture):
    text = """import pymc as pm
with pm.Model():
    pm.Normal("mu", pm.Data("centre", 1.0))
    pm.sample()
    pm.set_data({"centre": 2.0})
    pm.sample()"""
    assert capture("s.py:2", text).data["centre"] == 2


def test_documents_keep_their_lines(capture):
    chunks = f"""\
        Some prose.
        ```{{r, eval=FALSE}}
        y <- 0
        ```
        ```{{stan, output.var="model"}}
        {STAN}
        ```
        ```{{r}}
        {READ_R.strip()}
        rstan::sampling(model, list(y = y))
        ```"""
    found = capture("s.Rmd", chunks)
    assert (found.place.line, {each.line for each in found.generated.origins[1:2]}) == (10, {6})
    assert capture("s.qmd", f"Prose\n```{{python}}\n{READ_PY}{CMDSTAN}```").place.line == 6


def test_a_notebooks_magics(capture):
    cells = [f"%%writefile new.stan\n{STAN}", "%matplotlib inline\n!rm d.csv\nfiles = !ls\nlen?"]
    cells += [f"%%time\n{READ_PY}display(y)", "%time " + CMDSTAN.replace("m.stan", "new.stan")]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    found = capture("s.ipynb", json.dumps(notebook))
    assert (found.generated.text, found.data["y"].tolist()) == (STAN, [1, 2, 4])


HARMLESS = {
    "s.R": f"""\
        setwd("C:/Users/author/work"); install.packages("nosuchplots"); library(nosuchplots)
        {READ_R.strip()}
        picture <- draw_nicely(y); hist(y); ggsave("a.png")
        fit <- {JAGS}
        plot(fit); q("no")
        this is not R""",
    "s.py": f"""import os, nosuchplots\nos.chdir("/home/author/work")\n{READ_PY}
picture = nosuchplots.draw(y); y.plot(nonsense=1)\n{CMDSTAN}fit.plot()\nthis is (not Python""",
}


@pytest.mark.parametrize("file", HARMLESS)
def test_what_the_model_does_not_need_may_fail(capture, file):
    found = capture(file, HARMLESS[file])
    assert found.data["y"].tolist() == [1, 2, 4]
    assert any("line 1" in why and "nosuchplots" in why for why in found.passed_over)


NEEDED = {
    "a missing package": ("s.R", f"{READ_R}y <- nosuchpackage::tidy(y)\n{JAGS}", "s.R, line 2"),
    "one element": ("s.R", f"{READ_R}for (i in 1:3) y[i] <- absent(i)\n{JAGS}", "s.R, line 2"),
    "a shared variable": (
        "s.R",
        f"{READ_R}tidy <- function() y <<- absent(y)\ntidy()\n{JAGS}",
        "s.R, line 3",
    ),
    "an earlier fit": (
        "s.R:2",
        f"{READ_R}fit <- tryCatch({JAGS}, error = function(e) 0)\ny <- y - fit$mean\n{JAGS}",
        "line 2: it needs the result",
    ),
    "a fit in a function": (
        "s.R:2",
        f"{READ_R}fit <- function() {{ {JAGS} }}\n"
        f"y <- c(y, unlist(lapply(1, function(i) fit())))\n{JAGS}",
        "it needs the result",
    ),
    "a stale file": ("s.R", f'write.csv(absent(), "d.csv")\n{READ_R}{JAGS}', "s.R, line 1"),
    "half a model": (
        "s.R",
        f'{READ_R}sink("m.bug")\ncat("model {{")\ncat(absent())\ncat("}}")\nsink()\n{JAGS}',
        "s.R, line 4",
    ),
    "a sourced file": ("s.R", f'source("R/tools.R")\n{JAGS}', "R/tools.R, line 2"),
    "a syntax error": ("s.R", f"{READ_R}y <- (]\n{JAGS}", "s.R, line 2"),
    "a missing module": ("s.py", f"import absent\n{READ_PY}y = absent.f(y)\n{CMDSTAN}", "line 1"),
    "a change in place": (
        "s.py",
        f"{READ_PY}def tidy(z):\n    z[0] = 1 / 0\ntidy(y)\n{CMDSTAN}",
        "s.py, line 4",
    ),
    "a fallback": (
        "s.py:2",
        f"{READ_PY}{CMDSTAN}try:\n    y = fit.mean\nexcept Exception:\n    y = y + 1\n{CMDSTAN}",
        "line 4: it needs the result",
    ),
    "a lost likelihood": (
        "s.py",
        f"import pymc as pm\n{READ_PY}" + PYMC.replace("observed=y", "observed=absent(y)"),
        "s.py, line 5",
    ),
    "a stale table": (
        "s.py",
        f'import absent\nabsent.table().to_csv("d.csv")\n{READ_PY}{CMDSTAN}',
        "s.py, line 1",
    ),
}


@pytest.mark.parametrize("lack", NEEDED)
def test_a_model_that_needs_what_did_not_run_is_refused(capture, lack):
    reference, text, cause = NEEDED[lack]
    with pytest.raises(InputError, match=cause):
        capture(reference, text, {"R/tools.R": f"{READ_R}y <- y + 'a'"})


SEVERAL = {
    "s.R": f"""{READ_R}main <- function() {{
          for (k in c(1, 1, 2)) {{ y <- y * k; fit <- {JAGS}; print(fit$mean) }}
        }}
        main()""",
    "s.py": f"""{READ_PY}def main(y):
    for k in 1, 1, 2:
        y = y * k
        {CMDSTAN.strip().replace(chr(10), "; ")}
        print(fit.mean)
if __name__ == "__main__":
    main(y)""",
}


@pytest.mark.parametrize("file", SEVERAL)
def test_several_models_are_listed_and_chosen_by_number(capture, file):
    with pytest.raises(InputError, match=rf"(?s)fits 2 models.*{file}:1.*{file}:2"):
        capture(file, SEVERAL[file])
    assert capture(f"{file}:2").data["y"].tolist() == [2, 4, 8]


WRITERS = {
    "code/s.R": """
        unnamed <- paste0("../b", "ig2.bin")
        for (file in c("../d.csv", "../big.bin", "~/.Renviron", "ROOT/new.txt", unnamed)) {
          writeLines(c("y", "7", "8", "9"), file)
        }
        unlink("ROOT/m.stan"); file.remove("../m.stan"); dir.create("ROOT/out"); png("ROOT/a.png")
        system("echo spoilt > ROOT/m.stan")
        y <- read.csv("ROOT/d.csv")$y
        R2jags::jags(list(y = y), NULL, "mu", "../m.bug")""",
    "code/s.py": """
        import os, pathlib, shutil, subprocess, pandas as pd, cmdstanpy
        for file in "../d.csv", "../big.bin", "~/.Renviron", "ROOT/new.txt", "../b" + "ig2.bin":
            pathlib.Path(file).expanduser().write_text("y\\n7\\n8\\n9\\n")
        os.remove("ROOT/m.bug"); os.makedirs("ROOT/out/deep"); shutil.rmtree("ROOT/out")
        subprocess.run("echo spoilt > ROOT/m.bug", shell=True)
        y = pd.read_csv("ROOT/d.csv").y
        cmdstanpy.CmdStanModel(stan_file="ROOT/m.stan").sample(data={"y": y})""",
}


@pytest.mark.parametrize("file", WRITERS)
def test_nothing_that_a_script_writes_reaches_the_user(capture, tmp_path, file):
    for name in "big.bin", "big2.bin":  # sparse, so they cost nothing unless they are copied
        with (tmp_path / name).open("wb") as big:
            big.truncate(50 * 10**9)
    profile = Path.home() / ".Renviron"
    before = profile.exists() and profile.read_bytes()
    assert capture(file, WRITERS[file].replace("ROOT", str(tmp_path))).data["y"].tolist() == [
        7,
        8,
        9,
    ]
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, "code", "big.bin", "big2.bin"}
    assert {name: (tmp_path / name).read_text() for name in FILES} == FILES
    assert {(tmp_path / name).stat().st_size for name in ("big.bin", "big2.bin")} == {50 * 10**9}
    assert (profile.exists() and profile.read_bytes()) == before


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("code/s.R", f"{READ_R}y <- y * as.numeric(commandArgs(TRUE))\n{JAGS}"),
        ("code/s.py", f"{READ_PY}from tools import factor\ny = y * factor\n{CMDSTAN}"),
    ],
)
def test_paths_from_the_root_arguments_and_the_cache(capture, tmp_path, file, text):
    tools = {"code/tools.py": "import sys\nfactor = int(sys.argv[1])"}
    assert capture(file, text, tools, arguments=["3"]).data["y"].tolist() == [3, 6, 12]
    (tmp_path / "d.csv").write_text("y\n0\n0\n1\n")
    assert capture(file, arguments=["3"]).data["y"].tolist() == [0, 0, 3]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("s.R", f"set.seed(1); y <- rnorm(3)\n{JAGS}"),
        ("s.py", f"from numpy.random import *\ny = Generator(PCG64(1)).normal(size=3)\n{CMDSTAN}"),
        ("s.py", f"import numpy as np\ny = np.random.default_rng().normal(size=3)\n{CMDSTAN}"),
    ],
)
def test_simulated_data_is_known_as_such(capture, file, text):
    found = capture(file, text)
    assert found.simulated == ("y",)
    np.testing.assert_array_equal(capture(file, text + "\n# again").data["y"], found.data["y"])


def test_a_package_comes_from_conda_forge(capture):
    found = capture("s.R", f"library(abind); library(nosuchpackage)\ny <- c(abind(1:2, 9))\n{JAGS}")
    assert found.data["y"].tolist() == [1, 2, 9]
