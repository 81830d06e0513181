"""For each question: the data that the model sees, the reply that it owes, and the finding that results.

Fields are in the order that the model writes them, so evidence comes before each verdict. `finding` holds a reply
against what was asked, and raises ValueError if anything is missing, repeated or out of range.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, TypeVar

from pydantic import BaseModel

from ragvet.judges import findings
from ragvet.judges.combiner import stated
from ragvet.judges.questions import (
    CoverageQuestion,
    CriteriaQuestion,
    DraftQuestion,
    GroundingQuestion,
    PreferenceQuestion,
    ReverseQuestion,
    SourcesQuestion,
)

# A key point that is given in part earns half its credit at this probability.
_PARTLY = 0.35


class _Numbered(Protocol):
    n: int


N = TypeVar("N", bound=_Numbered)


class Reply(BaseModel):
    @staticmethod
    def data(asked: Any) -> dict[str, Any]:
        raise NotImplementedError

    def finding(self, asked: Any) -> findings.Finding:
        raise NotImplementedError


class _Passage(BaseModel):
    n: int
    relevant: bool


class _HeldPoint(BaseModel):
    n: int
    text: str = ""
    quote: str = ""
    passages: list[int]


class SourcesReply(Reply):
    needs_retrieval: bool
    passages: list[_Passage]
    points: list[_HeldPoint]
    suffice: bool

    @staticmethod
    def data(asked: SourcesQuestion) -> dict[str, Any]:
        return _turn(asked) | {"key_points": _numbered(asked.points), "passages": _numbered(asked.passages)}

    def finding(self, asked: SourcesQuestion) -> findings.Sources:
        points = []
        for point in _each(self.points, len(asked.points or self.points), "points"):
            text = asked.points[point.n - 1] if asked.points else point.text.strip()
            holders = _indices(point.passages, len(asked.passages), "passages")
            if not asked.points and not (text and holders):
                raise ValueError("a point that you write needs its text and a passage that states it")
            check = findings.Check(
                passages=holders, evidence=point.quote, signals=stated(supported=bool(holders), contradicted=False)
            )
            points.append(findings.Statement(text=text, checks=(check,)))
        return findings.Sources(
            points=tuple(points),
            points_given=bool(asked.points),
            passages=tuple(stated(useful=p.relevant) for p in _each(self.passages, len(asked.passages), "passages")),
            sufficiency=stated(sufficient=self.suffice and bool(asked.passages)),
            needs_retrieval=self.needs_retrieval or bool(asked.points),
        )


class _Claim(BaseModel):
    claim: str
    quote: str = ""
    passages: list[int]
    verdict: findings.Verdict


class _Sentence(BaseModel):
    n: int
    claims: list[_Claim]


class GroundingReply(Reply):
    sentences: list[_Sentence]
    declines: bool

    @staticmethod
    def data(asked: GroundingQuestion) -> dict[str, Any]:
        extra = {"0": asked.extra_context} if asked.extra_context else {}
        sentences = _numbered(" ".join(sentence.text.split()) for sentence in asked.sentences)
        return _turn(asked) | {"passages": extra | _numbered(asked.passages), "sentences": sentences}

    def finding(self, asked: GroundingQuestion) -> findings.Grounding:
        claims = []
        for number, entry in enumerate(_each(self.sentences, len(asked.sentences), "sentences")):
            for claim in entry.claims:
                supported = claim.verdict == "supported"
                if supported and not claim.passages:
                    raise ValueError("a supported claim must list the passages that support it")
                named = [n for n in claim.passages if n or not asked.extra_context]
                check = findings.Check(
                    passages=_indices(named, len(asked.passages), "passages"),
                    evidence=claim.quote,
                    signals=stated(supported=supported, contradicted=claim.verdict == "contradicted"),
                )
                span = asked.sentences[number]
                claims.append(
                    findings.Claim(text=claim.claim, checks=(check,), sentence=number, start=span.start, end=span.end)
                )
        # An answer that declines and then invents something is held to what it invented.
        declines = self.declines and all(claim.verdict == "supported" for claim in claims)
        return findings.Grounding(claims=tuple(claims), declines=declines)


class _GivenPoint(BaseModel):
    n: int
    quote: str = ""
    verdict: Literal["full", "partial", "missing", "contradicted"]


class CoverageReply(Reply):
    points: list[_GivenPoint]
    wrong: list[int]
    off_topic: list[int]
    addresses_question: bool

    @staticmethod
    def data(asked: CoverageQuestion) -> dict[str, Any]:
        return _turn(asked) | {"key_points": _numbered(asked.points), "sentences": _numbered(asked.sentences)}

    def finding(self, asked: CoverageQuestion) -> findings.Coverage:
        count = len(asked.sentences)
        wrong, off_topic = _indices(self.wrong, count, "wrong"), _indices(self.off_topic, count, "off_topic")
        return findings.Coverage(
            points=tuple(
                stated(covered=point.verdict == "full", contradicted=point.verdict == "contradicted")
                | ({"covered": _PARTLY} if point.verdict == "partial" else {})
                for point in _each(self.points, len(asked.points), "points")
            ),
            sentences=tuple(stated(on_topic=i not in off_topic, denies=i in wrong) for i in range(count)),
            answer=stated(relevant=self.addresses_question),
        )


class ReverseReply(Reply):
    questions: list[str]

    @staticmethod
    def data(asked: ReverseQuestion) -> dict[str, Any]:
        return {"answer": asked.answer}

    def finding(self, asked: ReverseQuestion) -> findings.Reverse:
        distinct = {question.strip().casefold(): question.strip() for question in self.questions if question.strip()}
        if len(distinct) < 3:
            raise ValueError("questions: write three different ones")
        return findings.Reverse(questions=tuple(distinct.values())[:3])


class _Criterion(BaseModel):
    n: int
    reason: str
    met: bool


class CriteriaReply(Reply):
    criteria: list[_Criterion]

    @staticmethod
    def data(asked: CriteriaQuestion) -> dict[str, Any]:
        return {"criteria": _numbered(asked.criteria)} | _turn(asked) | {"answer": asked.answer}

    def finding(self, asked: CriteriaQuestion) -> findings.Criteria:
        entries = _each(self.criteria, len(asked.criteria), "criteria")
        return findings.Criteria(met=tuple(e.met for e in entries), reasons=tuple(e.reason for e in entries))


class PreferenceReply(Reply):
    reason: str
    winner: Literal["first", "second", "tie"]

    @staticmethod
    def data(asked: PreferenceQuestion) -> dict[str, Any]:
        reference = {"reference": asked.reference} if asked.reference else {}
        return _turn(asked) | reference | {"first": asked.first, "second": asked.second}

    def finding(self, asked: PreferenceQuestion) -> findings.Preference:
        return findings.Preference(winner=self.winner, reason=self.reason)


class DraftReply(Reply):
    evidence: list[str]
    question: str
    reference: str

    @staticmethod
    def data(asked: DraftQuestion) -> dict[str, Any]:
        return {"style": asked.style, "variation": asked.variation, "passages": _numbered(asked.passages)}

    def finding(self, asked: DraftQuestion) -> findings.Draft:
        evidence = tuple(quote.strip() for quote in self.evidence)
        return findings.Draft(question=self.question.strip(), reference=self.reference.strip(), evidence=evidence)


FORMS: dict[str, type[Reply]] = {
    "sources": SourcesReply,
    "grounding": GroundingReply,
    "coverage": CoverageReply,
    "reverse": ReverseReply,
    "criteria": CriteriaReply,
    "preference": PreferenceReply,
    "draft": DraftReply,
}


def _turn(
    asked: SourcesQuestion | GroundingQuestion | CoverageQuestion | CriteriaQuestion | PreferenceQuestion,
) -> dict[str, Any]:
    history = [{"role": turn.role, "content": turn.content} for turn in asked.history]
    return ({"history": history} if history else {}) | {"question": asked.question}


def _numbered(texts: Iterable[str]) -> dict[str, str]:
    return {str(number): text for number, text in enumerate(texts, 1)}


def _each(entries: Sequence[N], count: int, field: str) -> list[N]:
    """The entries in order, if there is exactly one for each number. A short list would raise the score."""
    ordered = sorted(entries, key=lambda entry: entry.n)
    if [entry.n for entry in ordered] != list(range(1, count + 1)):
        raise ValueError(f"{field}: give {count} entries, numbered from 1, each once")
    return ordered


def _indices(numbers: Sequence[int], count: int, field: str) -> tuple[int, ...]:
    if not all(1 <= number <= count for number in numbers):
        raise ValueError(f"{field}: use only numbers that are in the data")
    return tuple(sorted({number - 1 for number in numbers}))
