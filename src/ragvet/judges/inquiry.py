"""Putting a case to a judge: which questions it calls for, and in what order."""

import asyncio
from collections.abc import Awaitable
from typing import Protocol

from ragvet.cases.case import Case
from ragvet.cases.citations import read_answer
from ragvet.errors import JudgeFailedError
from ragvet.judges.findings import Findings
from ragvet.judges.points import key_points
from ragvet.judges.questions import (
    CoverageQuestion,
    CriteriaQuestion,
    F,
    GroundingQuestion,
    Question,
    RelevancyQuestion,
    ReverseQuestion,
    SourcesQuestion,
)


class Ask(Protocol):
    def __call__(self, question: Question[F]) -> Awaitable[F]: ...


async def inquire(case: Case, ask: Ask, writes_text: bool, criteria: tuple[str, ...]) -> Findings:
    """All questions go out at once, but for two that may need another's finding: coverage and relevancy."""
    findings = Findings()
    given = key_points(case)
    sentences = read_answer(case.answer or "", case.contexts or ())

    async def find(question: Question[F]) -> None:
        try:
            setattr(findings, question.kind, await ask(question))
        except JudgeFailedError as error:
            findings.failures[question.kind] = str(error)

    async def find_sources() -> None:
        if case.texts is not None:
            await find(SourcesQuestion(case.question, case.history, given, case.texts))

    async def find_coverage() -> None:
        points = given
        if not given:
            await sources
            points = tuple(point.text for point in findings.sources.points) if findings.sources else ()
        texts = tuple(" ".join(sentence.text.split()) for sentence in sentences)
        await find(CoverageQuestion(case.question, case.history, points, not given, texts))

    async def find_relevancy(answer: str) -> None:
        if writes_text:
            await find(ReverseQuestion(answer))
        if "reverse" not in findings.failures:
            await find(RelevancyQuestion(case.question, findings.reverse.questions if findings.reverse else (answer,)))

    async with asyncio.TaskGroup() as group:
        sources = group.create_task(find_sources())
        if case.replied:
            passages = case.texts or ()
            group.create_task(
                find(GroundingQuestion(case.question, case.history, passages, case.extra_context, sentences))
            )
            group.create_task(find_relevancy(case.answer or ""))
            group.create_task(find_coverage())
            if criteria and writes_text:
                group.create_task(find(CriteriaQuestion(case.question, case.history, criteria, case.answer or "")))
    return findings
