"""What a run concluded: the contents of `summary.json`, and all that a report may say."""

from math import isfinite
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, computed_field

FORMAT = 1
EXACT = "exact posterior"
BASELINE = "recorded baseline"

Verdict = Literal["agree", "differ", "inconclusive", "failed"]
Number = Annotated[float | None, AfterValidator(lambda x: x if x is None or isfinite(x) else None)]


class Estimate(BaseModel):
    """One scalar in one implementation, or in the exact posterior."""

    mean: Number = None
    mcse: Number = None
    sd: Number = None
    lower: Number = None  # 2.5%
    median: Number = None
    upper: Number = None  # 97.5%
    ess_bulk: Number = None
    ess_tail: Number = None
    r_hat: Number = None
    mean_reliable: bool = True  # false where a heavy tail keeps draws from estimating the mean


class Gap(BaseModel):
    """How far apart two implementations are on one scalar."""

    difference_sd: Number  # of means, in posterior sds
    difference_mcse: Number  # of means, in Monte Carlo errors
    overlap: Number  # of the 95% intervals, as a share of their union


class Pair(BaseModel):
    """The draws of two implementations, or of one and a reference."""

    first: str
    second: str
    verdict: Verdict
    worst: str  # the scalar, or pair of scalars, with the largest z
    aspect: str
    z: Number
    resolution: Number
    parameters: dict[str, Gap] = {}  # of the model's key parameters


class DensityPair(BaseModel):
    first: str
    second: str
    result: Literal["match", "mismatch", "not comparable"]
    gap: Number = None  # the largest departure from a constant difference
    variables: list[str] = []  # those that change the difference when moved alone
    detail: str = ""


class Predictive(BaseModel):
    """Information criteria on the deviance scale."""

    waic: Number
    p_waic: Number
    loo: Number
    p_loo: Number
    loo_se: Number
    high_pareto_k: int  # observations whose LOO estimate is unreliable


class Published(BaseModel):
    source: str
    scalar: str
    statistic: str
    published: str
    reproduced: Number
    reproduced_by: str
    allowed: Number  # the difference that both Monte Carlo errors and the rounding can explain
    consistent: bool | None  # None where the quantity does not exist
    note: str = ""


class Implementation(BaseModel):
    engine: str
    verdict: Verdict
    reason: str = ""
    expect: Literal["agree", "differ"] = "agree"
    because: str = ""
    caught_by: list[str] = []
    resolution: Number = None  # the largest difference not ruled out, in posterior sds
    draws: str | None = None
    log: str | None = None
    reused: bool = False
    sampler: str = ""
    settings: dict[str, Any] = {}
    seconds: dict[str, float] = {}
    versions: dict[str, str] = {}
    sources: dict[str, str] = {}
    ess_bulk: Number = None  # the least over all scalars
    ess_tail: Number = None
    r_hat: Number = None  # the greatest
    ess_per_second: Number = None  # of warm-up and sampling
    ess_per_iteration: Number = None
    divergences: int | None = None
    predictive: Predictive | None = None
    engine_waic: Number = None

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expect


class Model(BaseModel):
    title: str = ""
    dataset: str
    data_hashes: dict[str, str] = {}
    folder: str = ""  # within the run, holding this model's draws, tables and figures
    scalars: int = 0
    tolerance: Number = None
    threshold: Number = None  # the z beyond which a difference is not Monte Carlo error
    implementations: dict[str, Implementation]
    pairs: list[Pair] = []
    densities: list[DensityPair] = []
    parameters: dict[str, dict[str, Estimate]] = {}  # key scalar -> implementation -> estimate
    published: list[Published] = []
    errata: list[str] = []  # known errors in the model's sources
    notes: list[str] = []
    unsettled: list[str] = []  # checks that were asked for and could not be made

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """`agree` when everything is as expected, and `differ` when something clearly is not."""
        surprises = {each.verdict for each in self.implementations.values() if not each.as_expected}
        if surprises & {"agree", "differ"}:
            return "differ"
        if "failed" in surprises:
            return "failed"
        return "inconclusive" if surprises or self.unsettled else "agree"


class Run(BaseModel):
    format: int = FORMAT
    harness: str
    command: str
    created: str
    seed: int | None = None
    preset: str | None = None
    seconds: float = 0
    machine: dict[str, str] = {}
    models: dict[str, Model]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_status(self) -> int:
        verdicts = {model.verdict for model in self.models.values()}
        return 1 if "differ" in verdicts else 0 if verdicts == {"agree"} else 3
