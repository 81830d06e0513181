"""Settings, from RAGVET_* variables and then ragvet.toml in the working directory. Flags override both."""

import os
import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ragvet.errors import InputError

FILE = Path("ragvet.toml")
Names = Annotated[list[str], BeforeValidator(lambda v: [s.strip() for s in v.split(",")] if isinstance(v, str) else v)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Settings(Section):
    db: str = "sqlite:///.ragvet/ragvet.db"
    models: Path | None = None
    judge: Names = ["local"]
    measures: Names = []
    columns: dict[str, str] = {}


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
