"""From a judge's name to the judge. Building one loads no model and opens no connection."""

import os

from pydantic import ValidationError

from ragvet.errors import InputError
from ragvet.hashing import digest
from ragvet.judges.combiner import WEIGHTS
from ragvet.judges.llm.judge import LlmJudge
from ragvet.judges.questions import FINDINGS, Judge
from ragvet.models.budget import Budget, listed_price
from ragvet.models.local import LocalModels
from ragvet.settings import OPENAI, JudgeSettings, Settings


def make_judge(name: str, settings: Settings, budget: Budget) -> Judge:
    models = LocalModels(settings.models)
    if name == "local":
        from ragvet.judges.local.judge import LocalJudge

        return LocalJudge(models)
    chosen = _settings_of(name, settings)
    key = os.getenv(chosen.api_key_env or "", "").strip()
    # A server of the user's own, named by OPENAI_BASE_URL, may need no key.
    optional = chosen.api_key_env is None or (chosen.api_key_env == "OPENAI_API_KEY" and chosen.base_url != OPENAI)
    if not (key or optional) or not (key.isascii() and key.isprintable()):
        raise InputError(f"The judge '{name}' needs a key. Set {chosen.api_key_env} to it, with nothing else.")
    if budget.dollars is not None and not (chosen.price or listed_price(chosen.model)):
        raise InputError(
            f"A budget needs the price of {chosen.model}, which is not listed. In ragvet.toml, under "
            f'[judges."{name}"], add price = {{input = 0.5, output = 2}}, in dollars for a million tokens.'
        )
    return LlmJudge(name, chosen, budget, models)


def fingerprint_of(judge: Judge) -> str:
    """Changes whenever the judge's probabilities could: with its models, its prompts or its combiner."""
    return digest([judge.fingerprint(kind) for kind in FINDINGS], None if judge.writes_text else WEIGHTS)


def _settings_of(name: str, settings: Settings) -> JudgeSettings:
    provider, _, model = name.partition(":")
    written = settings.judges[name].model_dump(exclude_unset=True) if name in settings.judges else {}
    values = ({"model": model} if provider == "openai" else {}) | written
    if not values.get("model"):
        raise InputError(
            f"There is no judge '{name}'. Use local, openai:MODEL, or a name from ragvet.toml that has a model: "
            f"{', '.join(settings.judges) or 'it has none'}."
        )
    # OpenAI's key goes only where OpenAI's variables point. A judge with its own address names its own key.
    if "base_url" not in values:
        values = {"base_url": os.getenv("OPENAI_BASE_URL") or OPENAI, "api_key_env": "OPENAI_API_KEY"} | values
    try:
        return JudgeSettings.model_validate(values)
    except ValidationError:
        raise InputError("OPENAI_BASE_URL must be an address such as http://localhost:8000/v1.") from None
