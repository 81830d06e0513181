"""What calls to a remote model used and cost."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Usage:
    """`cost` is in US dollars, and None if a model's price is not known."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __str__(self) -> str:
        money = "price unknown" if self.cost is None else f"${self.cost:,.{2 if self.cost >= 1 else 4}f}"
        return f"{self.calls:,} calls, {self.prompt_tokens:,} tokens in and {self.completion_tokens:,} out, {money}"


@dataclass(frozen=True)
class Call:
    """One request that a server answered, kept for inspection."""

    request: dict[str, Any]
    reply: Any
    usage: Usage


def count_tokens(text: str) -> int:
    """An estimate. Tokenizers differ, but take about four bytes of English or Korean a token."""
    return len(text.encode()) // 4 + 1
