"""Which maker a model is from. Judges favour answers from their own family."""

import re

_FAMILIES = {
    "openai": r"gpt|\bo\d\b",
    "anthropic": r"claude|sonnet|opus|haiku",
    "google": r"gemini|gemma",
    "deepseek": r"deepseek",
    "meta": r"(?<!o)llama",
    "qwen": r"qwen|qwq",
    "mistral": r"m[a-z]+tral",
    "naver": r"hyperclova|hcx",
}


def family_of(model: str | None) -> str | None:
    """A name that is not known here stands for the family of its first word, as in "exaone-3.5" or "solar-pro"."""
    name = (model or "").casefold().rpartition("/")[2].removeprefix("openai:")
    known = next((family for family, pattern in _FAMILIES.items() if re.search(pattern, name)), None)
    first_word = re.match(r"[^\W\d_]+", name)
    return known or (first_word[0] if first_word else None)
