"""Whether a difference matters, and what densities and draws say together."""

import pytest

import harness
from tests.ports import Ports, pymc, sampler, write_project

pytestmark = pytest.mark.engine

CLOSE = 'expect = "close", because = "a known difference"'


def normal(centre, sd=1, declared=None, keys=""):
    """Draws from a normal, with its own density or that of a normal centred on `declared`."""
    density = f'return -((p["mu"] - {centre if declared is None else declared}) / {sd}) ** 2 / 2'
    return sampler(f'{{"mu": rng.normal({centre}, {sd}, n)}}', density, keys)


def mixture(means, sds):
    return sampler(
        f'{{"mean": rng.normal({means}, 0.1, (n, 2)), "sd": rng.normal({sds}, 0.05, (n, 2))}}'
    )


HALF = sampler(
    '{"mu": abs(rng.normal(0, 1, n))}',
    'return -p["mu"] ** 2 / 2 if p["mu"] > 0 else -np.inf',
    CLOSE,
)
FIRST, SWAPPED = mixture([-2, 3], [1, 2]), mixture([3, -2], [2, 1])
EXCHANGEABLE = 'exchangeable = [["mean", "sd"]]'
MODELS = {
    "faint": Ports("mu", normal(0), normal(0.02)),
    "small": Ports("mu", normal(0), normal(0.1, keys=CLOSE)),
    "large": Ports("mu", normal(0), normal(0.5, keys=CLOSE)),
    "huge": Ports("mu", normal(0), normal(20, keys=CLOSE)),
    "half": Ports("mu", normal(0), HALF),
    "bad_sampler": Ports("mu", normal(0), normal("0.0"), normal(1, declared=0)),
    "broken": Ports("mu", normal(0), normal(0, declared="np.nan")),
    "swapped": Ports("mean sd", FIRST, SWAPPED),
    "relabelled": Ports("mean sd", FIRST, SWAPPED, keys=EXCHANGEABLE),
    "mispaired": Ports("mean sd", FIRST, mixture([3, -2], [1, 2]), keys=EXCHANGEABLE),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = write_project(tmp_path_factory.mktemp("effects"), MODELS)
    return harness.run(manifest=root / "harness.toml", out=root / "out").summary.models


@pytest.mark.parametrize(
    ("name", "shift", "verdict"),
    [("faint", 0.02, "differ"), ("small", 0.1, "agree"), ("large", 0.5, "differ")],
)
def test_the_effect_is_the_true_shift_and_close_holds_it_to_the_tolerance(
    name, shift, verdict, models
):
    (pair,) = models[name].densities
    assert (pair.effect, pair.moves) == (pytest.approx(shift, rel=0.2), "mu")
    assert models[name].verdict == verdict


@pytest.mark.parametrize("name", ["huge", "half"])
def test_a_difference_that_reweighting_cannot_see_is_not_close(name, models):
    assert (models[name].verdict, models[name].densities[0].effect > 0.5) == ("differ", True)


def test_the_right_density_with_the_wrong_draws_blames_the_sampler(models):
    found = models["bad_sampler"].implementations
    assert [each.verdict for each in found.values()] == ["agree", "agree", "differ"]
    assert "the model is right and the sampler is suspect" in found["c"].reason


def test_good_draws_do_not_excuse_a_broken_density(models):
    assert models["broken"].verdict == "inconclusive"


def test_mixtures_are_compared_up_to_relabelling_only_if_asked(models):
    verdicts = [models[name].verdict for name in ("swapped", "relabelled", "mispaired")]
    assert verdicts == ["differ", "agree", "differ"]
    assert "exchangeable" in models["swapped"].implementations["a"].reason


@pytest.mark.stack
@pytest.mark.parametrize(("sd", "status"), [(3, 0), (0.3, 1)])
def test_check_samples_a_pair_that_should_be_close(sd, status, tmp_path, cli):
    line = 'pm.Normal("y", pm.Normal("mu", 0, {}), 1, observed=y)'
    ports = Ports("mu", pymc(line.format(100)), pymc(line.format(sd), keys=CLOSE))
    done = cli("check", cwd=write_project(tmp_path, {"m": ports}))
    assert done.returncode == status
    assert "This moves mu most" in done.said
