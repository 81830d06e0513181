"""Settings, from RAGVET_* variables and then ragvet.toml in the working directory. Flags override both."""

import os
import re
import tomllib
from itertools import pairwise
from pathlib import Path
from re import Pattern
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from ragvet.errors import InputError

FILE = Path("ragvet.toml")
OPENAI = "https://api.openai.com/v1"
Address = Annotated[str, Field(pattern=r"^https?://")]
Variable = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*$")]
Concurrency = Annotated[int, Field(ge=1, le=1000)]
NAME = r"^\w[\w.-]{0,99}$"
Name = Annotated[str, Field(pattern=NAME)]
Share = Annotated[float, Field(ge=0, le=1)]
Hours = Annotated[float, Field(ge=0, le=100_000)]
Guarded = Literal["satisfaction", "follow_up", "rephrase", "negative_feedback", "handoff", "quality", "error"]
Names = Annotated[list[str], BeforeValidator(lambda v: [s.strip() for s in v.split(",")] if isinstance(v, str) else v)]


def check_name(name: str) -> str:
    """For an experiment, variant, metric or token."""
    if not re.fullmatch(NAME, name):
        raise InputError(f"'{name[:50]}' cannot be a name. Use up to 100 letters, digits, -, _ and dots.")
    return name


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


class JudgeSettings(Section):
    """A key is never a setting: `api_key_env` names the variable that holds it."""

    model: str = ""
    base_url: Address = OPENAI
    api_key_env: Variable | None = None
    api_version: str | None = None
    embeddings: str | None = None
    concurrency: Concurrency = 64
    timeout: PositiveFloat = 120
    price: Price | None = None
    prompts: Path | None = None
    family: str | None = None


class TargetSettings(Section):
    """`request` is the JSON body, with placeholders. `response` maps a case's fields to paths in the reply."""

    function: str | None = None
    url: Address | None = None
    request: dict[str, Any] = {"question": "{question}", "history": "{history}"}
    response: dict[str, str] = {}
    headers_env: dict[str, Variable] = {}
    concurrency: Concurrency = 8
    timeout: PositiveFloat = 60

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.function is None) == (self.url is None):
            raise ValueError("give either function or url")
        return self


class GateSettings(Section):
    margin: Annotated[float, Field(gt=0, lt=1)] = 0.05
    margins: dict[str, PositiveFloat] = {}
    floors: dict[str, float] = {}
    lower_is_better: list[str] = []
    min_judged: Share = 0.9


class LiveSettings(Section):
    """`per_hour` is how many interactions to judge. `dataset` is the eval set that traffic is held against."""

    per_hour: NonNegativeInt = 300
    follow_up_seconds: PositiveFloat = 120
    mask: list[Literal["phone", "email", "card", "resident"]] = ["phone", "email", "card", "resident"]
    patterns: dict[Name, Pattern[str]] = {}
    retention_days: PositiveFloat | None = None
    dataset: str | None = None
    refresh_days: PositiveFloat | None = None
    stale_labels_days: PositiveFloat = 30

    @model_validator(mode="after")
    def _names_what_to_refresh(self) -> Self:
        if self.refresh_days and not self.dataset:
            raise ValueError("refresh_days needs dataset, the name of the eval set to refresh")
        return self


class StageSettings(Section):
    """`users` have the primary metric and are on the candidate. The default deadline follows the forecast."""

    share: Annotated[float, Field(gt=0, le=0.5)]
    users: Annotated[int, Field(ge=1, le=10**9)]
    hours: Hours = 1
    deadline_hours: Annotated[Hours, Field(gt=0)] | None = None


CAP = 0.25
"""The most traffic that a candidate gets while the judge cannot vouch for it."""


class Policy(Section):
    stages: Annotated[list[StageSettings], Field(min_length=1, max_length=20)] = [
        StageSettings(share=0.05, users=30),
        StageSettings(share=0.25, users=200),
        StageSettings(share=0.5, users=100),
    ]
    primary: Guarded = "satisfaction"
    margin: Annotated[float, Field(ge=0.001, lt=1)] = 0.05
    guardrails: list[Guarded] = list(get_args(Guarded))
    online_wins: bool = True
    review_cases: Annotated[int, Field(ge=1, le=1000)] = 30
    review_failures: Annotated[float, Field(ge=0, lt=1)] = 0.1
    review_hours: Annotated[Hours, Field(gt=0)] = 48

    @model_validator(mode="after")
    def _ramps_up(self) -> Self:
        if any(later.share <= earlier.share for earlier, later in pairwise(self.stages)):
            raise ValueError("each stage's share must be larger than the one before")
        if self.stages[0].share > CAP:
            raise ValueError(f"the first stage's share is at most {CAP}")
        return self


class ServiceSettings(Section):
    """The evaluator's own objectives, which are measured over the last `window_seconds`."""

    availability: Share = 0.9
    judged: Share = 0.9
    verdict_seconds: PositiveFloat = 300
    window_seconds: PositiveFloat = 600


class Settings(Section):
    db: str = "sqlite:///.ragvet/ragvet.db"
    models: Path | None = None
    judge: Annotated[Names, Field(min_length=1)] = ["local"]
    measures: Names = []
    columns: dict[str, str] = {}
    budget: NonNegativeFloat | None = None
    judges: dict[str, JudgeSettings] = {}
    criteria: dict[str, Annotated[str, Field(min_length=1)]] = {}
    metrics: dict[str, str] = {}
    targets: dict[str, TargetSettings] = {}
    system: dict[str, str | int | float | bool] = {}
    gate: GateSettings = GateSettings()
    live: LiveSettings = LiveSettings()
    release: Policy = Policy()
    service: ServiceSettings = ServiceSettings()


def load_settings() -> Settings:
    try:
        values = tomllib.loads(FILE.read_text("utf-8-sig")) if FILE.exists() else {}
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{FILE} cannot be read as UTF-8 TOML: {error}") from error
    variables = {name: value for name in Settings.model_fields if (value := os.getenv(f"RAGVET_{name.upper()}"))}
    try:
        return Settings.model_validate(values | variables)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        where = f"RAGVET_{key.upper()}" if key in variables else f"{FILE}, '{key}'"
        problem = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        # Not chained: pydantic's own message quotes the value, which may be a secret.
        raise InputError(f"{where}: {problem}. See docs/settings.md.") from None
