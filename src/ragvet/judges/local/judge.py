"""The local judge: routes each question to the code that answers it, on a thread for each core."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ragvet.cases.sentences import split_sentences
from ragvet.hashing import digest
from ragvet.judges.findings import Relevancy
from ragvet.judges.local import speech, topics
from ragvet.judges.local.coverage import find_coverage
from ragvet.judges.local.grounding import find_grounding
from ragvet.judges.local.sources import find_sources
from ragvet.judges.questions import F, Question, RelevancyQuestion
from ragvet.models.catalog import EMBEDDER, NLI, RERANKER
from ragvet.models.local import LocalModels
from ragvet.models.usage import Call, Usage

# Raise this with any change to the signals, or stored findings will be taken for current ones.
METHOD = 3


def find_relevancy(asked: RelevancyQuestion, models: LocalModels) -> Relevancy:
    vectors = models.embed([asked.question, *topics.windows(split_sentences("\n".join(asked.texts)))])
    return Relevancy(cosine=round(float((vectors[1:] @ vectors[0]).mean()), 4), method="direct")


_FINDERS: dict[str, Callable[[Any, LocalModels], Any]] = {
    "sources": find_sources,
    "grounding": find_grounding,
    "coverage": find_coverage,
    "relevancy": find_relevancy,
}


class LocalJudge:
    name = "local"
    writes_text = False

    def __init__(self, models: LocalModels) -> None:
        self._models = models
        self._fingerprint = digest(METHOD, NLI, EMBEDDER, RERANKER, speech.MODEL)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._threads = ThreadPoolExecutor(cores)
        self.concurrency = 2 * cores

    def fingerprint(self, kind: str) -> str:
        return self._fingerprint

    def estimate(self, question: Question[F]) -> Usage:
        return Usage()

    async def ask(self, question: Question[F], log: list[Call]) -> F:
        finding: F = await asyncio.wrap_future(self._threads.submit(_FINDERS[question.kind], question, self._models))
        return finding

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
