"""Asking a judge through the store: what was found before is looked up, and what is new is saved at once."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import Any

from ragvet.cases.case import Case
from ragvet.errors import JudgeDownError, JudgeFailedError
from ragvet.evaluation.looping import Together
from ragvet.hashing import digest
from ragvet.judges.findings import Findings
from ragvet.judges.inquiry import inquire
from ragvet.judges.questions import F, Judge, Question
from ragvet.models.usage import Call
from ragvet.store.database import Database
from ragvet.store.findings import Found, load_findings, private_prefix, save_findings
from ragvet.store.run_cases import Trail


class Ledger:
    """`stopped` says why the judge went down. From then on, stored findings are still used.

    `private` findings are shared with no other run, so that they can be deleted with the traffic that they quote.
    """

    def __init__(self, database: Database, judge: Judge, run_id: str | None = None, *, private: bool = False) -> None:
        self._prefix = private_prefix(run_id) if private and run_id else ""
        self.judge = judge
        self._in_flight: dict[str, asyncio.Task[Any]] = {}
        self._look_up = Together[str, dict[str, str]](partial(load_findings, database))
        self._save = Together[Found, None](partial(save_findings, database, run_id=run_id))
        self.stopped: str | None = None

    async def ask(self, question: Question[F]) -> F:
        """Raises JudgeFailedError if there is no finding to be had."""
        key = self.key(question)
        if key not in self._in_flight:  # Cases that share a question share one call.
            self._in_flight[key] = asyncio.create_task(self._find(key, question))
            self._in_flight[key].add_done_callback(lambda _: self._in_flight.pop(key))
        finding: F = await self._in_flight[key]
        return finding

    def key(self, question: Question[F]) -> str:
        return self._prefix + digest(self.judge.fingerprint(question.kind), question.kind, question)

    async def judge_case(self, case: Case, criteria: tuple[str, ...] = ()) -> tuple[Findings, Trail]:
        keys = {}

        def ask(question: Question[F]) -> Awaitable[F]:
            keys[question.kind] = self.key(question)
            return self.ask(question)

        findings = await inquire(case, ask, self.judge.writes_text, criteria)
        return findings, Trail(keys, findings.failures)

    async def _find(self, key: str, question: Question[F]) -> F:
        if body := (await self._look_up(key)).get(key):
            return question.finding.model_validate_json(body)
        log: list[Call] = []
        try:
            if self.stopped is None:
                finding = await self.judge.ask(question, log)
                body = finding.model_dump_json()
                return finding
        except JudgeDownError as error:
            self.stopped = self.stopped or str(error)
        finally:
            if body or log:
                await self._save(Found(key, body, log))
        raise JudgeFailedError(self.stopped)
