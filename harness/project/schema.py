"""The keys of `harness.toml`. docs/manifest.md explains each."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from harness.core.errors import suggest
from harness.engines import ENGINES
from harness.verdict.ledger import Expectation

Function = Annotated[str, Field(pattern=r"^.+\.py:\w+$")]
Count = Annotated[int, Field(ge=1, strict=True)]
Inits = dict[str, Any] | str  # or the file that holds them


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Sampling(Section):
    chains: Annotated[Count, Field(le=1000)] = 4
    warmup: Annotated[int, Field(ge=0)] = 1000
    draws: Count | None = None  # given, it fixes the lengths
    thin: Count = 1
    ess: Annotated[float, Field(ge=100)] | None = None
    time_limit: Annotated[float, Field(gt=0)] = 300

    def overridden(self, *others: "Sampling") -> "Sampling":
        given = (other.model_dump(exclude_unset=True) for other in others)
        return self.model_copy(update={k: v for values in given for k, v in values.items()})


class Tuning(Section):
    """What a preset may change in an implementation."""

    sampler: str = ""
    sampling: Sampling = Field(default_factory=Sampling)
    options: dict[str, Any] = {}


class ImplementationSpec(Tuning):
    engine: str = ""  # by default, whichever its file is for
    file: str
    files: list[str] = []
    data: str | None = None
    arguments: list[str] = []
    expect: Expectation = "agree"
    because: str = ""
    rename: dict[str, str] = {}
    derive: dict[str, str] = {}
    inits: Inits = {}
    density: bool = True
    optional: bool = False

    @field_validator("engine")
    @classmethod
    def _is_known(cls, engine: str) -> str:
        if engine not in ENGINES:
            raise ValueError(f"there is no engine '{engine}'. {suggest(engine, ENGINES)}")
        return engine


class PublishedValue(Section):
    source: str
    dataset: str
    scalar: str
    values: dict[Literal["mean", "sd", "lower", "median", "upper"], str]  # text keeps the rounding
    mcse: Annotated[float, Field(ge=0)] = 0
    note: str = ""


class ModelSpec(Section):
    title: str = ""
    data: str | None = None
    variables: Annotated[list[str], Field(min_length=1)]
    implementations: Annotated[dict[str, ImplementationSpec], Field(min_length=1)]
    columns: dict[str, Literal["count", "positive"]] = {}
    indices: list[str] = []
    missing: list[str] = []
    exchangeable: list[Annotated[list[str], Field(min_length=1)]] = []
    dims: dict[str, list[str]] = {}
    coords: dict[str, str | list[str | int]] = {}
    inits: Inits = {}
    sampling: Sampling = Field(default_factory=Sampling)
    tolerance: Annotated[float, Field(gt=0, le=1)] | None = None
    r_packages: list[Annotated[str, Field(pattern=r"^[A-Za-z][\w.]*$")]] = []
    exact: Function | None = None
    log_likelihood: Function | None = None
    figures: Function | None = None
    published: list[PublishedValue] = []
    errata: list[str] = []
    presets: dict[str, dict[str, Tuning]] = {}

    @property
    def hook_files(self) -> dict[str, str]:
        """The file of each function that it names, by key."""
        hooks = {
            "exact": self.exact,
            "log_likelihood": self.log_likelihood,
            "figures": self.figures,
        }
        return {key: hook.rpartition(":")[0] for key, hook in hooks.items() if hook}

    @model_validator(mode="after")
    def _variables_are_distinct(self) -> Self:
        if len(set(self.variables)) < len(self.variables):
            raise ValueError("'variables' names one twice.")
        return self


class Downloads(Section):
    url: str
    files: dict[str, str]  # path -> SHA-256


class Manifest(Section):
    models: Annotated[dict[str, ModelSpec], Field(min_length=1)]
    downloads: Downloads | None = None
