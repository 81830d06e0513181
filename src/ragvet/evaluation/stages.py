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
from ragvet.cases.spool import Spool
from ragvet.diagnosis.misses import Search, Trace, Tracer
from ragvet.errors import InputError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import each
from ragvet.evaluation.plan import Plan
from ragvet.evaluation.rows import opinion_of, tabulate
from ragvet.evaluation.targets import Target, call
from ragvet.hashing import digest
from ragvet.judges.findings import Findings
from ragvet.report.progress import Advance, progress_bar
from ragvet.retrieval.labels import LabelCheck, rank_labels
from ragvet.retrieval.search import Index
from ragvet.store.database import Database
from ragvet.store.findings import Found, load_findings, save_findings
from ragvet.store.run_cases import Trail, Trails, case_from_json, case_to_json

Judged = dict[str, list[tuple[Findings, Trail]]]
"""For each judge, its findings on each case."""


def reply_key(run_id: str, case_id: str) -> str:
    return digest("reply", run_id, case_id)


async def collect_answers(target: Target, cases: Spool, database: Database, run_id: str) -> tuple[Spool, int]:
    """The cases with the system's replies, and how many replies were kept from an earlier try at this run."""

    async def step(kept: dict[str, str], case: Case) -> Case:
        if (key := reply_key(run_id, case.id)) in kept:
            return case_from_json(kept[key])
        reply = await target.answer(case)
        save_findings(database, [Found(key, case_to_json(reply))])
        return reply

    answered, count = Spool(), 0
    try:
        with progress_bar("Asking", len(cases)) as advance:
            for batch in cases.batches():
                kept = load_findings(database, [reply_key(run_id, case.id) for case in batch])
                answered.add(await each(batch, partial(step, kept), target.concurrency, advance))
                count += len(kept)
    finally:
        await target.close()
    return answered, count


async def judge_cases(
    ledgers: Sequence[Ledger], cases: Sequence[Case], criteria: tuple[str, ...], advance: Advance
) -> Judged:
    work = [each(cases, partial(one.judge_case, criteria=criteria), one.judge.concurrency, advance) for one in ledgers]
    return dict(zip((ledger.judge.name for ledger in ledgers), await asyncio.gather(*work), strict=True))


class Scorer:
    """Turns batches of a plan's cases into rows of its run. `private` findings serve this run alone."""

    def __init__(self, plan: Plan, database: Database, run_id: str, *, cites: bool, private: bool = False) -> None:
        self._plan, self._database, self._cites = plan, database, cites
        self._ledgers = [Ledger(database, judge, run_id, private=private) for judge in plan.judges]
        self._tracer = cache(self._make_tracer)
        self.labels = LabelCheck()

    @property
    def down(self) -> list[str]:
        """Each judge that went down, and why."""
        return [f"{one.judge.name}: {one.stopped}" for one in self._ledgers if one.stopped]

    @property
    def stopped(self) -> str | None:
        """A panel goes on while half of its judges do."""
        return "\n".join(self.down) if 2 * len(self.down) > len(self._ledgers) else None

    async def score(self, cases: Sequence[Case], advance: Advance) -> tuple[pl.DataFrame, list[Trails]]:
        """`advance` is called once for each case and judge, or for each case if there is no judge."""
        plan, ranked = self._plan, [rank_labels(case) for case in cases]
        self.labels.add(cases, ranked)
        judged = await judge_cases(self._ledgers, cases, tuple(plan.custom.criteria.values()), advance)
        findings = {judge: [found for found, _ in results] for judge, results in judged.items()}
        opinions = {j: opinion_of(cases, ranked, findings.get(j), plan.custom, self._cites) for j in findings or [""]}
        traces = await self._trace(cases, list(opinions.values()), judged, advance) if plan.corpus is not None else {}
        if not judged:
            advance(len(cases))
        trails = [{judge: results[at][1] for judge, results in judged.items()} for at in range(len(cases))]
        return tabulate(cases, ranked, plan.measures, opinions, traces), trails

    async def _trace(
        self, cases: Sequence[Case], opinions: Sequence[pl.DataFrame], judged: Judged, advance: Advance
    ) -> dict[int, Trace]:
        """Every case that some judge's verdicts, calibrated or not, could make a retrieval miss."""
        missed = (
            pl.col("retrieved").eq_missing(False)
            | pl.col("retrieval_unsure")
            | pl.col("missed_points_retrieved").eq_missing(False)
        )
        missed &= pl.col("replied").ne_missing(False)
        positions = sorted({at for opinion in opinions for at in opinion.select(missed.arg_true()).to_series()})
        reader = min(self._ledgers, key=lambda ledger: bool(ledger.stopped), default=None)

        async def step(at: int) -> Trace:
            sources = judged[reader.judge.name][at][0].sources if reader else None
            return await self._tracer(reader).trace(cases[at], sources)

        advance(0, more=len(positions))
        traces = await each(positions, step, reader.judge.concurrency if reader else 4, advance)
        return dict(zip(positions, traces, strict=True))

    def _make_tracer(self, reader: Ledger | None) -> Tracer:
        corpus, retriever = self._plan.corpus or [], self._plan.retriever and partial(_retrieve, self._plan.retriever)
        return Tracer(corpus, _cached_search(corpus, self._database), reader.ask if reader else None, retriever)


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
            save_findings(database, [Found(key, body := json.dumps(index().search(query, k)))])
        return list(json.loads(body))

    return search
