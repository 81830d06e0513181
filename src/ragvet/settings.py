"""Settings, from RAGVET_* variables and then ragvet.toml in the working directory. Flags override both."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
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
Names = Annotated[list[str], BeforeValidator(lambda v: [s.strip() for s in v.split(",")] if isinstance(v, str) else v)]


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
    min_judged: Annotated[float, Field(ge=0, le=1)] = 0.9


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
