"""The slow stages of an evaluation. Each saves its work as it arrives, so that none is done twice."""

import asyncio
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import polars as pl

from ragvet.cases import cells
from ragvet.cases.case import Case, Passage
from ragvet.cases.corpus import Chunk
from ragvet.diagnosis.misses import Search, Trace, Tracer
from ragvet.errors import InputError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import each
from ragvet.evaluation.plan import Plan
from ragvet.evaluation.targets import Target, call
from ragvet.hashing import digest
from ragvet.judges.findings import Findings
from ragvet.report.progress import progress_bar
from ragvet.retrieval.search import Index
from ragvet.store.database import Database
from ragvet.store.findings import load_findings, save_finding
from ragvet.store.runs import Trail, case_from_json, case_to_json

Judged = dict[str, list[tuple[Findings, Trail]]]
"""For each judge, its findings on each case."""


async def collect_answers(
    target: Target, cases: Sequence[Case], database: Database, run_id: str
) -> tuple[list[Case], int]:
    """The cases with the system's replies, and how many replies were kept from an earlier try at this run."""
    keys = {case.id: digest("reply", run_id, case.id) for case in cases}
    kept = load_findings(database, keys.values())

    async def step(case: Case) -> Case:
        if keys[case.id] in kept:
            return case_from_json(kept[keys[case.id]])
        answered = await target.answer(case)
        save_finding(database, keys[case.id], case_to_json(answered))
        return answered

    try:
        with progress_bar("Asking", len(cases)) as advance:
            return await each(cases, step, target.concurrency, advance), len(kept)
    finally:
        await target.close()


async def judge_cases(ledgers: Sequence[Ledger], cases: Sequence[Case], criteria: tuple[str, ...]) -> Judged:
    with progress_bar("Judging", len(cases) * len(ledgers)) as advance:
        work = [
            each(cases, partial(one.judge_case, criteria=criteria), one.judge.concurrency, advance) for one in ledgers
        ]
        return dict(zip((ledger.judge.name for ledger in ledgers), await asyncio.gather(*work), strict=True))


async def trace_misses(
    plan: Plan,
    cases: Sequence[Case],
    opinions: Sequence[pl.DataFrame],
    judged: Judged,
    ledgers: Sequence[Ledger],
    database: Database,
) -> dict[int, Trace]:
    """Every case that some judge's verdicts, calibrated or not, could make a retrieval miss."""
    if plan.corpus is None:
        return {}
    missed = (
        pl.col("retrieved").eq_missing(False)
        | pl.col("retrieval_unsure")
        | pl.col("missed_points_retrieved").eq_missing(False)
    )
    missed &= pl.col("replied").ne_missing(False)
    positions = sorted({at for opinion in opinions for at in opinion.select(missed.arg_true()).to_series()})
    reader = next((ledger for ledger in ledgers if not ledger.stopped), ledgers[0] if ledgers else None)
    retriever = plan.retriever and partial(_retrieve, plan.retriever)
    tracer = Tracer(plan.corpus, _cached_search(plan.corpus, database), reader.ask if reader else None, retriever)

    async def step(at: int) -> Trace:
        return await tracer.trace(cases[at], judged[reader.judge.name][at][0].sources if reader else None)

    with progress_bar("Tracing misses", len(positions)) as advance:
        return dict(
            zip(positions, await each(positions, step, reader.judge.concurrency if reader else 4, advance), strict=True)
        )


async def _retrieve(retriever: Callable[..., Any], question: str) -> Sequence[Passage]:
    try:
        return cells.passages(await call(retriever, question))
    except Exception as error:  # The user's function may raise anything.
        raise InputError(f"The retriever failed on '{question[:80]}' with {type(error).__name__}: {error}") from error


def _cached_search(corpus: Sequence[Chunk], database: Database) -> Search:
    """The index is built only if some search is not in the store."""
    identity = digest([digest(chunk.text) for chunk in corpus])
    index = cache(lambda: Index(chunk.text for chunk in corpus))

    def search(query: str, k: int) -> list[int]:
        key = digest("search", identity, query, k)
        if not (body := load_findings(database, [key]).get(key)):
            save_finding(database, key, body := json.dumps(index().search(query, k)))
        return list(json.loads(body))

    return search
