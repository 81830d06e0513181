"""What a judge is asked. Each question holds all that the judge may read, and nothing else."""

from dataclasses import dataclass
from typing import ClassVar, Generic, Protocol, TypeVar

from ragvet.cases.case import Turn
from ragvet.cases.citations import Sentence
from ragvet.judges.findings import (
    Coverage,
    Criteria,
    Draft,
    Finding,
    Grounding,
    Preference,
    Relevancy,
    Reverse,
    Sources,
)
from ragvet.models.usage import Call, Usage

F = TypeVar("F", bound=Finding)


class Question(Generic[F]):
    kind: ClassVar[str]
    finding: type[F]


@dataclass(frozen=True)
class SourcesQuestion(Question[Sources]):
    """Never holds the answer, so retrieval is judged the same whatever the generator wrote."""

    kind = "sources"
    finding = Sources

    question: str
    history: tuple[Turn, ...]
    points: tuple[str, ...]
    passages: tuple[str, ...]


@dataclass(frozen=True)
class GroundingQuestion(Question[Grounding]):
    """Never holds the reference, so that being right cannot pass for being supported."""

    kind = "grounding"
    finding = Grounding

    question: str
    history: tuple[Turn, ...]
    passages: tuple[str, ...]
    extra_context: str | None
    sentences: tuple[Sentence, ...]


@dataclass(frozen=True)
class CoverageQuestion(Question[Coverage]):
    """Never holds the passages. `from_passages` says that the judge wrote the points itself."""

    kind = "coverage"
    finding = Coverage

    question: str
    history: tuple[Turn, ...]
    points: tuple[str, ...]
    from_passages: bool
    sentences: tuple[str, ...]


@dataclass(frozen=True)
class ReverseQuestion(Question[Reverse]):
    """Never holds the question, which the judge would only copy."""

    kind = "reverse"
    finding = Reverse

    answer: str


@dataclass(frozen=True)
class RelevancyQuestion(Question[Relevancy]):
    """`texts` are the reverse questions, or the answer itself for a judge that writes none."""

    kind = "relevancy"
    finding = Relevancy

    question: str
    texts: tuple[str, ...]


@dataclass(frozen=True)
class CriteriaQuestion(Question[Criteria]):
    kind = "criteria"
    finding = Criteria

    question: str
    history: tuple[Turn, ...]
    criteria: tuple[str, ...]
    answer: str


@dataclass(frozen=True)
class PreferenceQuestion(Question[Preference]):
    """Never says which run, or which model, gave which answer."""

    kind = "preference"
    finding = Preference

    question: str
    history: tuple[Turn, ...]
    reference: str | None
    first: str
    second: str


@dataclass(frozen=True)
class DraftQuestion(Question[Draft]):
    kind = "draft"
    finding = Draft

    style: str
    variation: int
    passages: tuple[str, ...]


class Judge(Protocol):
    name: str
    writes_text: bool
    """Whether it can write reverse questions and read criteria."""
    concurrency: int
    """How many cases to keep in progress so that the judge is never idle."""

    def fingerprint(self, kind: str) -> str:
        """A hash of all besides the question that decides a finding of this kind: models, prompt, method."""

    def estimate(self, question: Question[F]) -> Usage: ...

    async def ask(self, question: Question[F], log: list[Call]) -> F:
        """Appends its calls to `log`. Raises JudgeFailedError if this question fails, JudgeDownError if all would."""

    async def close(self) -> None: ...


FINDINGS: dict[str, type[Finding]] = {
    "sources": Sources,
    "grounding": Grounding,
    "coverage": Coverage,
    "reverse": Reverse,
    "relevancy": Relevancy,
    "criteria": Criteria,
}
