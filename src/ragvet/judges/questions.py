"""What a judge is asked. Each question holds all that the judge may read, and nothing else."""

from dataclasses import dataclass
from typing import ClassVar, Generic, Protocol, TypeVar

from ragvet.cases.case import Turn
from ragvet.cases.citations import Sentence
from ragvet.judges.findings import Coverage, Finding, Grounding, Relevancy, Sources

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
class RelevancyQuestion(Question[Relevancy]):
    kind = "relevancy"
    finding = Relevancy

    question: str
    answer: str


class Judge(Protocol):
    name: str
    concurrency: int
    """How many cases to keep in progress so that the judge is never idle."""

    def fingerprint(self, kind: str) -> str:
        """A hash of all besides the question that decides a finding of this kind: models, prompt, method."""

    async def ask(self, question: Question[F]) -> F:
        """Raises JudgeFailedError if this question cannot be answered, JudgeDownError if none can."""

    async def close(self) -> None: ...


FINDINGS: dict[str, type[Finding]] = {
    "sources": Sources,
    "grounding": Grounding,
    "coverage": Coverage,
    "relevancy": Relevancy,
}
