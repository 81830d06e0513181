"""A case: one question, with whatever is known about how it was and should be answered."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ragvet.hashing import digest

OUTPUTS = ("rewritten_query", "contexts", "extra_context", "answer", "model", "error", "latency_ms", "thumbs")
"""The fields that say how a system met a case."""


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Passage:
    text: str | None = None
    id: str | None = None
    doc_id: str | None = None


@dataclass(frozen=True, slots=True)
class Case:
    """`contexts` is None when nothing is known about retrieval, and empty when it returned nothing."""

    id: str
    question: str
    group: str
    history: tuple[Turn, ...] = ()
    rewritten_query: str | None = None
    contexts: tuple[Passage, ...] | None = None
    extra_context: str | None = None
    answer: str | None = None
    model: str | None = None
    error: str | None = None
    latency_ms: float | None = None
    thumbs: Literal["up", "down"] | None = None
    reference: str | None = None
    relevant_ids: dict[str, float] = field(default_factory=dict)
    evidence: tuple[str, ...] = ()
    answerable: bool | None = None
    must_pass: bool | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def replied(self) -> bool:
        return self.error is None and bool(self.answer and self.answer.strip())

    @property
    def is_core(self) -> bool:
        return bool(self.must_pass) or "core" in map(str.casefold, self.tags)

    @property
    def has_retrieval_data(self) -> bool:
        return self.contexts is not None or self.extra_context is not None

    def unanswered(self) -> "Case":
        """The test that the case sets, without how a system met it."""
        cleared: dict[str, Any] = dict.fromkeys(OUTPUTS)
        return replace(self, **cleared)

    @property
    def content_hash(self) -> str:
        """What a label attaches to: all that the person saw of the exchange. The letter keeps it text in Excel."""
        return "k" + digest(self.question, self.history, self.texts or self.contexts, self.extra_context, self.answer)

    @property
    def asked_hash(self) -> str:
        """The test that the case sets, apart from how any system met it."""
        labels = sorted(self.relevant_ids.items())
        return digest(self.question, self.history, self.reference, labels, self.evidence, self.answerable is False)

    @property
    def texts(self) -> tuple[str, ...] | None:
        """The passages' texts in rank order, or None if only their ids, or nothing, is known."""
        if self.contexts is None or (self.contexts and all(p.text is None for p in self.contexts)):
            return None
        return tuple(passage.text or "" for passage in self.contexts)


def default_id(question: str, history: tuple[Turn, ...]) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return "q" + digest(question, history)[:11]
