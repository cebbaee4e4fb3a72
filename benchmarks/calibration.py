"""How often the verdict is wrong on simulated chains: `python -m benchmarks.calibration`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmarks.chains import DAMAGE, SHAPES, Family, judged, spoil
from harness.core.draws import Array, Draws
from harness.engines.lengthening import TOLERANCE

SEED = 1
Rng = np.random.Generator


@dataclass(frozen=True)
class Case:
    title: str
    runs: int
    fits: Callable[[Rng], list[Draws]]


def outcomes(fits: list[Draws]) -> dict[str, bool]:
    """Our verdict on one run, and whether each rival rule would raise an alarm."""
    model, measured = judged({f"fit {at}": draws for at, draws in enumerate(fits)})
    rulings = model.implementations.values()
    alarms = {"CmdStan": False, "MultiBUGS": False}
    for a, b in combinations(measured.summaries.values(), 2):
        with np.errstate(invalid="ignore"):
            gap = np.abs(a.mean - b.mean) * (a.varies | (a.sd > 1e-12))
        alarms["CmdStan"] |= bool((gap > 0.3 * a.sd).any())
        alarms["MultiBUGS"] |= bool((gap > 2 * np.hypot(a.mcse, b.mcse)).any())
    return {
        "differ": any(each.verdict == "differ" for each in rulings),
        "naming x[1]": any(each.verdict == "differ" and "x[1]" in each.reason for each in rulings),
        "agree": all(each.verdict == "agree" for each in rulings),
    } | alarms


def identical() -> Iterator[Case]:
    def precise(title: str, family: Family, runs: int = 500, fits: int = 2) -> Case:
        return Case(title, runs, lambda rng: [family.to_precision(rng) for _ in range(fits)])

    for memory in (-0.3, 0, 0.9, 0.99):
        yield precise(f"normal, autocorrelation {memory}", Family("normal", memory, 10))
    for shape in list(SHAPES)[1:]:
        yield precise(shape, Family(shape, 0.5, 10))
    yield precise("correlation 0.95 among scalars", Family("normal", 0.5, 10, 0.95))
    yield precise("3 scalars, 6 implementations", Family("normal", 0.5, 3), fits=6)
    yield precise("30 scalars, 90% of moves rejected", Family("skewed", 0.5, 30, sticky=0.9))
    yield precise(
        "30 scalars, autocorrelation 0.95, correlation 0.95", Family("normal", 0.95, 30, 0.95)
    )
    yield precise("326 scalars", Family(scalars=326), 100)
    yield precise(
        "326 scalars, autocorrelation 0.6, correlation 0.9", Family("normal", 0.6, 326, 0.9), 100
    )
    yield precise("3,000 scalars", Family(scalars=3000), 10)
    yield precise("3,000 scalars, 6 implementations", Family(scalars=3000), 2, fits=6)
    uneven, sizes = Family("normal", 0.5, 10), [(1, 5000), (2, 1500), (8, 501)]
    yield Case("1, 2 and 8 chains", 500, lambda rng: [uneven.to_precision(rng, *s) for s in sizes])


def imprecise() -> Iterator[Case]:
    for shape, memory, draws in (
        ("normal", 0.99, 20_000),
        ("Cauchy", 0.9, 1000),
        ("rare event", 0.9, 2000),
    ):
        family = Family(shape, memory, 3 if draws > 5000 else 10)
        yield Case(
            f"{shape}, autocorrelation {memory}, 4 × {draws:,} draws",
            500,
            lambda rng, f=family, n=draws: [f.draw(rng, 4, n), f.draw(rng, 4, n)],  # type: ignore[misc]
        )


def changed(title: str, runs: int, scalars: int, draws: int, shift: float, scale: float) -> Case:
    def fits(rng: Rng) -> list[Draws]:
        first, second = (Family(scalars=scalars).draw(rng, 4, draws) for _ in range(2))
        second.values["x"][..., 0] = second.values["x"][..., 0] * scale + shift
        return [first, second]

    return Case(title, runs, fits)


def different() -> Iterator[Case]:
    for title, *change in (
        ("0.2 sd shift", 0.2, 1),
        ("15% wider", 0, 1.15),
        ("15% narrower", 0, 0.85),
    ):
        yield changed(f"{title} in 1 of 326 scalars, ESS 4,000", 100, 326, 1000, *change)
    for draws in (200, 250, 400, 1000):
        title = f"shift of just the tolerance, 3 scalars, ESS {4 * draws:,}"
        yield changed(title, 1000, 3, draws, TOLERANCE, 1)
    yield changed("30% wider, 3 scalars, ESS 1,000", 1000, 3, 250, 0, 1.3)
    loose, tight = Family(scalars=3), Family(scalars=3, correlation=0.3)
    yield Case(
        "correlation 0.3 for 0, ESS 4,000", 200, lambda rng: [loose.draw(rng), tight.draw(rng)]
    )


def subtle() -> Iterator[Case]:
    """What no single scalar's average shows. The ESS is 4,000 unless the title says otherwise."""

    def altered(
        title: str,
        runs: int,
        family: Family,
        change: Callable[[Array, Rng], Array],
        draws: int = 1000,
    ) -> Case:
        def fits(rng: Rng) -> list[Draws]:
            first, second = (family.draw(rng, 4, draws) for _ in range(2))
            return [first, Draws({"x": change(second.values["x"], rng)})]

        return Case(title, runs, fits)

    def linked(x: Array, rng: Rng) -> Array:
        x[..., 200] = 0.3 * x[..., 41] + 0.91**0.5 * x[..., 200]
        return x

    def loosened(x: Array, rng: Rng) -> Array:
        """Two scalars' own parts become correlated, which raises their correlation by 0.3."""
        shared = x.mean(axis=-1)
        x[..., 200] = shared + 0.6 * (x[..., 41] - shared) + 0.8 * (x[..., 200] - shared)
        return x

    many, one = Family(scalars=326), Family(scalars=1)
    yield altered("one correlation of 0.3 among 326 scalars", 100, many, linked)
    yield altered("the same, autocorrelation 0.6", 50, Family("normal", 0.6, 326), linked, 4000)
    yield altered(
        "one correlation of 0.8 among others of 0.5", 50, Family("normal", 0, 326, 0.5), loosened
    )
    yield altered("all 326 scalars 0.03 sd higher", 50, many, lambda x, _: x + 0.03)
    yield altered(
        "all 326 scalars 0.03 sd up or down",
        50,
        many,
        lambda x, _: x + 0.03 * (-1) ** np.arange(326),
    )
    yield altered("all 326 scalars 2% wider", 50, many, lambda x, _: 1.02 * x)
    yield altered(
        "a far mode with 1.5% of the mass",
        200,
        one,
        lambda x, rng: x + 50 * (rng.random(x.shape) < 0.015),
    )
    yield altered(
        "the top 2% stretched fivefold", 200, one, lambda x, _: np.maximum(x, 5 * x - 4 * 2.05)
    )
    yield Case(
        "an event of 0.8% for 0.1%, ESS 16,000",
        200,
        lambda rng: [Draws({"x": 1.0 * (rng.random((4, 4000, 1)) < p)}) for p in (0.001, 0.008)],
    )


def damaged() -> Iterator[Case]:
    def both(how: str) -> Case:
        family = Family(scalars=3)
        return Case(how, 200, lambda rng: [spoil(family.draw(rng), how) for _ in range(2)])

    return map(both, DAMAGE)


def main() -> None:
    columns = ["differ", "naming x[1]", "agree", "CmdStan", "MultiBUGS"]
    sections = {each.__name__: each for each in (identical, imprecise, different, damaged, subtle)}
    for section in sys.argv[1:] or sections:
        shown = columns if section == "different" else [columns[0], *columns[2:]]
        print(f"\n| {section} | Runs | {' | '.join(shown)} |\n|---|{'--:|' * (len(shown) + 1)}")
        for number, case in enumerate(sections[section]()):
            rng = np.random.default_rng([SEED, list(sections).index(section), number])
            counts: Counter[str] = Counter()
            for _ in range(case.runs):
                counts.update(name for name, seen in outcomes(case.fits(rng)).items() if seen)
            rates = " | ".join(f"{counts[name] / case.runs:.1%}" for name in shown)
            print(f"| {case.title} | {case.runs:,} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
