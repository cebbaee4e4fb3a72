"""Fits and data saved by R's own packages, which `r-fits/make.R` runs."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from harness.core.errors import InputError
from harness.core.folders import cache_folder, file_digest, own_folder
from harness.engines import ENGINES
from harness.formats.data import read_table
from harness.formats.draws import read_draws
from harness.tasks import toolchain

pytestmark = pytest.mark.engine

SCRIPT = Path(__file__).with_name("r-fits") / "make.R"
PACKAGES = (
    *("r-base 4.4.*", "r-brms 2.23.*", "r-rstan 2.32.*", "r-cmdstanr 0.9.*", "r-r2jags 0.8_9.*"),
    *("r-posterior 1.*", "r-bh", "r-rcppeigen", *ENGINES["stan"].packages),
)
FITS = ["rstan", "rstan-without-warmup", "brms", "cmdstanr", "R2jags"]
FITS += [f"draws_{kind}" for kind in ("array", "df", "list", "matrix", "rvars")]


def run_r(packages, *arguments):
    prefix = toolchain.ensure(packages, print)
    command = [prefix / "bin" / "Rscript", *arguments]
    subprocess.run(command, env=toolchain.environment(prefix), check=True)


@pytest.fixture(scope="module")
def saved():
    """Building Stan's programs takes minutes, so the files are kept with the other builds."""
    folder = own_folder(cache_folder() / "builds" / f"r-fits-{file_digest(SCRIPT)}")
    with FileLock(folder / "lock"):
        if not (folder / "done").exists():
            run_r(PACKAGES, SCRIPT, folder)
            (folder / "done").touch()
    return folder


@pytest.mark.parametrize("file", [*(f"{name}.rds" for name in FITS), "rstan-without-warmup.RData"])
def test_a_fit_holds_the_draws_that_its_package_reports(saved, file):
    draws, expected = read_draws(saved / file), read_draws((saved / file).with_suffix(".csv"))
    assert draws.shapes == expected.shapes
    assert draws.coords == expected.coords
    for name, values in expected.values.items():
        np.testing.assert_allclose(draws.values[name], values, rtol=1e-13)
    assert (draws.divergences is not None) == ("stan" in file or "brms" in file)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("variational", "no MCMC draws"),
        ("optimised", "no MCMC draws"),
        ("unread", "save_object"),
        ("weighted", "weighted"),
    ],
)
def test_what_is_no_sample_of_the_posterior_is_refused_with_its_cause(saved, name, cause):
    with pytest.raises(InputError, match=cause):
        read_draws(saved / f"refused-{name}.rds")


def test_nimbles_second_monitors_and_stacked_chains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = """
        chains <- function(name, at) lapply(0:1, function(k) `colnames<-`(cbind(at + 10 * k), name))
        saveRDS(list(samples = chains("a", 1:6), samples2 = chains("b", c(3, 6))), "thinned.rds")
        saveRDS(list(samples = chains("a", 1:6), samples2 = chains("b", 1:4)), "unmatched.rds")
        frame <- data.frame(a = c(16, 3, 13, 6), chain = c(2, 1, 2, 1), iter = c(2, 1, 1, 2))
        saveRDS(frame, "frame.rds")
        saveRDS(lm(mpg ~ wt, mtcars), "other.rds")
    """
    run_r(ENGINES["r"].packages, "-e", script)
    thinned, stacked = read_draws(Path("thinned.rds")).values, read_draws(Path("frame.rds")).values
    for values in thinned["a"], thinned["b"], stacked["a"]:
        assert values.tolist() == [[3, 6], [13, 16]]
    for file, cause in {"unmatched.rds": "cannot be matched", "other.rds": "found in lm"}.items():
        with pytest.raises(InputError, match=cause):
            read_draws(Path(file))


def test_data_saved_by_r(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = """
        d <- data.frame(y = c(1.5, NA, 3), k = 1:3, town = c("N\\u00eemes", "b", "b"))
        d$f <- factor(c("z", "a", "z"), c("z", "a"))
        m <- matrix(1:6 + 0.5, 2); N <- 3; ok <- c(TRUE, FALSE); helper <- function() 1
        saveRDS(d, "frame.rds"); saveRDS(list(m = m, N = N, ok = ok), "list.rds")
        saveRDS(m, "m.rds")
        save(d, m, N, ok, helper, file = "all.RData")
        other <- list(k = 3:1); save(d, other, file = "twice.RData")
    """
    run_r(ENGINES["r"].packages, "-e", script)
    for table in map(read_table, map(Path, ["frame.rds", "all.RData"])):
        np.testing.assert_equal(table.numbers("y", missing=True), [1.5, np.nan, 3])
        assert (table.numbers("k").dtype, table.numbers("f").tolist()) == (np.int64, [1, 2, 1])
        assert (table.labels("town")[0], table.levels("town").tolist()) == ("Nîmes", [2, 1, 1])
    for table in map(read_table, map(Path, ["list.rds", "all.RData", "m.rds"])):
        assert table.numbers("m").tolist() == [[1.5, 3.5, 5.5], [2.5, 4.5, 6.5]]
    listed = read_table(Path("list.rds"))
    assert (listed.numbers("N").shape, listed.numbers("ok").tolist()) == ((), [True, False])
    assert (read_table(Path("frame.rds")).rows, listed.rows) == (3, None)
    with pytest.raises(InputError, match="row 2, column 'y'"):
        read_table(Path("frame.rds")).numbers("y")
    with pytest.raises(InputError, match="'k' is given twice"):
        read_table(Path("twice.RData"))
