"""Two scripts, one command, and no manifest."""

import tomllib
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import harness
from harness.core.errors import InputError
from harness.project.own_data import OwnData, differences

pytestmark = pytest.mark.engine

DOSES = "dose,n,died\n1,20,2\n2,20,5\n4,20,9\n8,20,15\n16,20,19\n"
JAGS = """\
    library(R2jags)
    d <- read.csv("doses.csv")
    cat("model {
      for (i in 1:5) { r[i] ~ dbin(ilogit(a + b.dose * x[i]), n[i]) }
      a ~ dnorm(0, 0.04)
      b.dose ~ dnorm(0, 4.0E-2)
    }", file = "model.txt")
    fit <- jags(list(r = d$died, n = d$n, x = log(d$dose)), NULL, "a", "model.txt", n.iter = 1e8)
"""
PYMC = """\
    import numpy as np, pandas as pd, pymc as pm
    d = pd.read_csv("doses.csv")
    x = np.log(d.dose.values)
    with pm.Model() as model:
        a = pm.Normal("a", 0, 5)
        b = pm.Normal("b_dose", 0, 5)
        pm.Binomial("died", d.n, logit_p=a + b * x, observed=d.died)
        pm.sample(10**8)
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in ({"doses_csv": DOSES, "original_R": JAGS} | texts).items():
            Path(".".join(name.rsplit("_", 1))).write_text(dedent(text))

    return write


@pytest.mark.stack
def test_scripts_that_agree_and_their_saved_manifest(files, cli):
    files(port_py="import nosuchplots\n" + dedent(PYMC))
    done = cli("check", "original.R", "port.py", "--save")
    assert (done.returncode, "Compared: a, b.dose (b_dose in port)" in done.said) == (0, True)
    assert "port was captured without what failed: port.py, line 1" in done.said
    saved = tomllib.loads(Path("harness.toml").read_text())["models"]["comparison"]
    assert saved["implementations"]["port"] == {"file": "port.py", "rename": {"b.dose": "b_dose"}}
    assert "already exists" in cli("check", "original.R", "port.py", "--save").said
    done = cli("run")
    assert (done.returncode, "original.R: reused" in done.said) == (0, True)
    assert harness.Result("reports/latest").fits.engine.tolist() == ["jags", "pymc"]


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("np.log(", "np.log2(", "`x` in port.py is 1.443 times `x` in original.R"),
        ('csv")', 'csv").drop(2)', "`died` in port.py lacks row 3 of `r` in original.R"),
        (
            'dose", 0, 5',
            'dose", 0, 25',
            "See original.R:6 `b.dose ~ dnorm(0, 4.0E-2)` and port.py:6",
        ),
    ],
)
def test_a_fault_is_named(files, cli, old, new, finding):
    files(port_py=PYMC.replace(old, new))
    done = cli("check", "original.R", "port.py")
    assert (done.returncode, finding in done.said) == (1, True), done.said


@pytest.mark.stack
def test_a_model_file_borrows_a_scripts_data_but_no_index_unasked(files, cli):
    script = """
        model <- "model { for (j in 1:2) { a[j] ~ dnorm(0, 1) }
          for (i in 1:3) { y[i] ~ dnorm(a[g[i]], 1) } }"
        rjags::jags.model(textConnection(model), list(y = c(0.5, 1, 3), g = c(1, 2, 2)))
    """
    port = """
        import numpyro, numpyro.distributions as dist
        def model(y, g):
            a = numpyro.sample("a", dist.Normal().expand([2]))
            numpyro.sample("y", dist.Normal(a[g]), obs=y)
    """
    files(original_R=script, port_py=port)
    assert "takes 'g', which is not in the data" in cli("check", "original.R", "port.py").said
    assert cli("check", "original.R", "port.py", "--index", "g").returncode == 0
    assert harness.check("original.R", "port.py", indices=["g"]).ok
    fit = """
        import jax, numpy as np
        sampler = numpyro.infer.MCMC(numpyro.infer.NUTS(model), num_warmup=9, num_samples=9)
        sampler.run(jax.random.key(0), np.array([0.5, 1, 3]), np.array([0, 1, 1]))
    """
    files(original_R=script, port_py=port.replace("Normal()", "Normal(1)") + fit)
    assert 'port.py:4 `a = numpyro.sample("a"' in cli("check", "original.R", "port.py").said


def test_data_that_differs_by_design_is_no_fault(files):
    files(port_py=PYMC.replace("np.log(", "np.log2(").replace("b * x", "b * x * np.log(2)"))
    assert harness.check("original.R", "port.py").ok


def test_a_nimble_script_with_its_own_function_and_samplers(files):
    script = """
        library(nimble)
        d <- read.csv("doses.csv")
        link <- nimbleFunction(run = function(x = double(0)) {
          returnType(double(0))
          return(expit(x))
        })
        code <- nimbleCode({
          for (i in 1:5) r[i] ~ dbin(link(a + b.dose * x[i] + off), n[i])
          if (vague) { a ~ dnorm(0, sd = 5) } else { a ~ dnorm(0, 1) }
          b.dose ~ dnorm(0, sd = 5)
          off ~ dnorm(3, 1)
        })
        vague <- TRUE
        model <- nimbleModel(code, list(n = d$n), inits = list(x = log(d$dose), off = 0))
        model$setData(r = d$died)
        conf <- configureMCMC(model)
        conf$removeSamplers(c("a", "b.dose", "off"))
        conf$addSampler(c("a", "b.dose"), "AF_slice")
        idle <- nimbleFunction(contains = sampler_BASE, methods = list(reset = function() {}),
          setup = function(model, mvSaved, target, control) {}, run = function() {})
        conf$addSampler("a", idle, name = "idle")
        samples <- runMCMC(compileNimble(buildMCMC(conf), project = model), 1e8)
    """
    files(port_R=script)
    result = harness.assert_agree(harness.run("original.R", "port.R"))
    port = result.summary.models["comparison"].implementations["port"]
    assert (port.sampler, port.evidence) == ("AF_slice + idle (NIMBLE)", ["density", "draws"])


@pytest.mark.stack
def test_pymc3_keeps_its_own_meanings(files):
    old = """
        import numpy as np, pymc3 as pm, theano.tensor as tt
        from pymc3 import traceplot
        with pm.Model():
            s = pm.Bound(pm.Normal, lower=0)("s", mu=1, sd=2, testval=1)
            m = pm.StudentT("m", 4, 0, 9)
            pm.Normal("y", tt.nnet.sigmoid(m), sd=s, observed=[0.5, 1])
            traceplot(pm.sample(step=pm.Metropolis(), start=pm.find_MAP()))
    """
    new = """
        import pymc as pm
        with pm.Model():
            s, m = pm.TruncatedNormal("s", 1, 2, lower=0), pm.StudentT("m", 4, sigma=SD)
            pm.Normal("y", pm.math.invlogit(m), s, observed=[0.5, 1])
            pm.sample()
    """
    files(old_py=old, right_py=new.replace("SD", "1 / 3"), wrong_py=new.replace("SD", "9"))
    assert harness.check("old.py", "right.py", "wrong.py").fits.verdict.tolist() == [
        "agree",
        "agree",
        "differ",
    ]


def test_simulated_data_is_never_a_difference(files, cli):
    r = """
        y <- rnorm(9)
        model <- "model { mu ~ dnorm(0, 1); for (i in 1:9) { y[i] ~ dnorm(mu, 1) } }"
        runjags::run.jags(model, data = list(y = y))
    """
    python = """
        import numpy as np, pymc as pm
        with pm.Model():
            pm.Normal("y", pm.Normal("mu"), SD, observed=np.random.rand(9))
            pm.sample()
    """
    files(a_R=r, same_py=python.replace("SD", "1"), other_py=python.replace("SD", "2"))
    done = cli("check", "a.R", "same.py")
    assert (done.returncode, "It was given that of same instead" in done.said) == (0, True)
    done = cli("check", "a.R", "other.py")
    assert (done.returncode, "do not simulate the same data" in done.said) == (3, True)


def test_model_files_elements_and_a_name_with_two_meanings(files, cli):
    model = "model {{ for (i in 1:N) {{ died[i] ~ dbin(ilogit({} + {} * dose[i]), n[i]) }}\n{} }}"
    vector = model.format(
        "b[1]", "b[2]", "for (j in 1:2) { b[j] ~ dnorm(0, 1) }; odds <- exp(b[1])"
    )
    scalars = model.format("u", "v", "u ~ dnorm(0, 1); v ~ dnorm(0, 1); odds <- exp(v)")
    files(vector_bug=vector, scalars_jags=scalars)
    given = "check", "vector.bug", "scalars.jags", "--data", "doses.csv"
    renames = "--rename", "b[1]=u", "--rename", "v=b[2]"
    done = cli(*given, *renames)
    assert done.returncode == 1
    assert "odds may mean two things" in done.said
    assert "--variable u --variable v" in done.said
    assert cli(*given, *renames, "--variable", "u,v").returncode == 0
    assert "Nothing has a variable 'c[1]'" in cli(*given, "--rename", "c[1]=u").said


def test_elements_are_renamed_in_draws_and_in_a_manifest(project):
    rng = np.random.default_rng(0)
    whole, parts = rng.normal([0, 5], 1, (2, 4, 2000, 2))
    fits = {"b": whole}, {"u": parts[..., 0], "v": parts[..., 1]}
    assert harness.compare(*fits, rename={"b[1]": "u", "b[2]": "v"}).ok
    assert harness.compare(*fits, rename={"b[1]": "v", "b[2]": "u"}).verdict == "differ"
    sampler = (
        "def sample(data, settings, rng):\n    b = rng.normal([0, 5], 1, (settings.draws, 2))\n"
    )
    project(
        'a = { file = "a.py" }',
        'b = { file = "b.py", rename = { "b[1]" = "u", "b[2]" = "v" } }',
        model='variables = ["b"]',
        files={
            "a.py": sampler + "    return dict(b=b)",
            "b.py": sampler + "    return dict(zip('uv', b.T))",
        },
    )
    assert harness.run().ok


def test_each_implementation_has_its_own_data(project):
    loader = "load_data <- function() data.frame(y = SHIFT + 1:3, name = letters[1:3])"
    lines = 'a = { file = "sampler.py" }', 'b = { file = "sampler.py", data = "own.R:load_data" }'
    project(*lines, files={"own.R": loader.replace("SHIFT", "0")})
    assert harness.run().ok
    project(*lines, files={"own.R": loader.replace("SHIFT", "2")})
    assert (
        "is `y` in sampler.py plus 2"
        in harness.run().summary.models["m"].implementations["b"].reason
    )


@pytest.mark.stack
def test_a_model_in_memory(files):
    import pymc as pm

    files()
    x = np.log([1, 2, 4, 8, 16])
    for precision, verdict in (0.04, "agree"), (0.05, "differ"):
        with pm.Model() as model:
            a, b = pm.Normal("a", tau=0.04), pm.Normal("b_dose", tau=precision)
            pm.Binomial(
                "died", 20, logit_p=a + b * x * 3 / pm.math.sqrt(9), observed=[2, 5, 9, 15, 19]
            )
        result = harness.check("original.R", port=model)
        assert result.verdict == verdict, result
    assert "port:2 `b_dose ~ Normal" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("theirs", "sentence"),
    [
        ([1, 1, 2, 3, 3, 2, 1, 3], ""),
        ([0, 0, 1, 2, 2, 1, 0, 2], ""),
        ([2, 2, 0, 1, 1, 0, 2, 1], "numbers the same groups as `g` in a, in another order"),
        ([1, 1, 1, 2, 2, 3, 3, 3], "has the values of `g` in a, in another order"),
        ([1, 1, 2, 3, 3, 2, 1, 9], "differs from `g` in a in row 8"),
        ([1, 2, 3, 3, 1, 3], "lacks rows 2, 6 of `g` in a"),
        (np.log([1, 1, 2, 3, 3, 2, 1, 3]), "is the log of `g` in a"),
        ([-1, -1, 1, 3, 3, 1, -1, 3], "is 2 times `g` in a minus 3"),
    ],
)
def test_how_data_differ(theirs, sentence):
    ours = OwnData("a", {"g": np.array([1, 1, 2, 3, 3, 2, 1, 3])})
    found = differences(ours, OwnData("b", {"h": np.array(theirs)}))
    assert found == [f"`h` in b {sentence}"] * bool(sentence)


def test_a_capture_depends_on_the_files_that_it_read_and_on_no_neighbour(files, cli):
    def reused(**edits):
        for name, text in edits.items():
            Path(".".join(name.rsplit("_", 1))).write_text(text)
        said = cli("check", "original.R", "port.py").said
        return [f"{name}: reused" in said for name in ("original.R", "port.py")]

    by_descriptor = PYMC.replace('"doses.csv"', 'os.fdopen(os.open("doses.csv", os.O_RDONLY))')
    files(port_py="import os\n" + dedent(by_descriptor), notes_txt="first")
    assert reused(doses_csv=DOSES.replace("19", "18")) == [False, False]
    assert reused(notes_txt="second") == [True, True]
    assert reused(doses_csv=DOSES.replace("19", "17")) == [False, False]


def test_python_passes_arguments_to_scripts_and_saves_their_manifest(files):
    scaled = dedent(PYMC).replace('dose", 0, 5', 'dose", 0, float(sys.argv[1])')
    files(port_py="import sys\n" + scaled)
    assert harness.check("original.R", "port.py", arguments=["25"]).verdict == "differ"
    assert harness.check("original.R", "port.py", arguments=["5"], save="kept.toml").ok
    assert harness.check(manifest="kept.toml").ok
    with pytest.raises(InputError, match="in memory"):
        harness.run("original.R", {"a": np.zeros((4, 100))}, save="other.toml")
