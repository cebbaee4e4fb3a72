"""What a run concluded: the contents of `summary.json`, and all that a report may say."""

from math import isfinite
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, computed_field

from harness.core.source import Rewrite
from harness.verdict.ledger import Evidence, Expectation, Finding, Verdict

FORMAT = 1

Number = Annotated[float | None, AfterValidator(lambda x: x if x is None or isfinite(x) else None)]

GapKind = Literal["prior", "likelihood", "terms", "jacobian", "support", "constraint", "formula"]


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


class Line(BaseModel):
    file: str
    line: int
    text: str

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


class DensityPair(BaseModel):
    first: str
    second: str
    result: Literal["match", "mismatch", "not comparable", "undecided"]
    gap: Number = None  # the largest departure from a constant difference
    variables: list[str] = []  # those that change the difference when moved alone
    detail: str = ""
    hint: str = ""  # at a harmless cause
    kind: GapKind | None = None
    places: list[Line] = []  # the statements at fault, on both sides
    inputs: list[Line] = []  # the assignments that they draw on
    rows: list[int] = []  # of the data, counting from 1, if only some are at fault
    effect: Number = None  # the largest change in any scalar, in the units of the tolerance
    effect_bound: Number = None
    moves: str | None = None  # that scalar
    unproven: list[str] = []  # variables that a match says nothing of


class DataPair(BaseModel):
    """Two implementations that do not share their data."""

    first: str
    second: str
    differences: list[str] = []
    simulated: bool = False  # and not to the same values, or only by our lending one's to the other


class Densities(BaseModel):
    """All that comparing a model's log densities found."""

    pairs: list[DensityPair] = []
    absent: list[str] = []  # implementations that have none
    unloaded: dict[str, str] = {}  # could not be set up, and why
    broken: dict[str, str] = {}  # raised or gave NaN, and where
    rewrites: dict[str, list[Rewrite]] = {}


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
    expect: Expectation = "agree"
    because: str = ""
    accepted: bool = False  # as expected, although the verdict is not the word in `expect`
    evidence: list[Evidence] = []  # what the verdict rests on
    left_out: list[str] = []  # what was not compared, and why
    variables: dict[str, Verdict] = {}
    effect: Number = None  # of its difference, in the units of the tolerance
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
    rewrites: list[Rewrite] = []  # the lines that its engine was given in another form
    ess_bulk: Number = None  # the least over all scalars
    ess_tail: Number = None
    r_hat: Number = None  # the greatest
    ess_per_second: Number = None  # of warm-up and sampling
    ess_per_iteration: Number = None
    divergences: int | None = None
    predictive: Predictive | None = None
    engine_waic: Number = None

    @property
    def total_seconds(self) -> float:
        return sum(seconds for phase, seconds in self.seconds.items() if phase != "cpu")

    @property
    def as_expected(self) -> bool:
        return self.accepted or self.verdict == ("differ" if self.expect == "differ" else "agree")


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
    data: list[DataPair] = []
    parameters: dict[str, dict[str, Estimate]] = {}  # key scalar -> implementation -> estimate
    published: list[Published] = []
    errata: list[str] = []  # known errors in the model's sources
    notes: list[str] = []
    unsettled: list[str] = []  # checks that were asked for and could not be made
    ledger: list[Finding] = []  # how each check that was owed ended

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """`agree` when everything is as expected, and `differ` when something clearly is not."""
        surprises = {each.verdict for each in self.implementations.values() if not each.as_expected}
        if surprises & {"agree", "differ"}:
            return "differ"
        if "failed" in surprises:
            return "failed"
        undecided = any(finding.outcome == "undecided" for finding in self.ledger)
        return "inconclusive" if surprises or undecided or self.unsettled else "agree"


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
