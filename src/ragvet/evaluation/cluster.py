"""The local judge on a Ray cluster. Workers only answer questions: the store, and so the results, stay with the driver.

LLM judges need no workers. Their calls wait on the network, and from one process they share one rate limit and budget.
"""

import asyncio
import logging
import os
import re
import socket
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ragvet.errors import InputError, JudgeDownError
from ragvet.judges.local.judge import LocalJudge
from ragvet.judges.questions import F, Question
from ragvet.models.local import LocalModels
from ragvet.models.usage import Call

_RETRIES = 5


class ClusterJudge(LocalJudge):
    def __init__(self, folder: Path | None) -> None:
        super().__init__(LocalModels(folder))
        self._folder = folder and folder.resolve()
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError as error:
            raise InputError("The ray engine needs Ray. Install ragvet with the ray extra.") from error
        self._ray: Any = ray
        self._joined = not ray.is_initialized()
        try:
            if self._joined:
                # Ray goes on trying a wrong address for a quarter of an hour.
                if address := re.fullmatch(r"([\w.-]+):(\d{1,5})", os.getenv("RAY_ADDRESS", "")):
                    socket.create_connection((address[1], int(address[2])), 10).close()
                ray.init(include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, OverflowError, ValueError, RuntimeError) as error:
            raise JudgeDownError(f"The Ray cluster cannot be reached ({error}). Check RAY_ADDRESS.") from error
        self.concurrency = 2 * max(int(self._ray.cluster_resources().get("CPU", 0)), 1)

    @cached_property
    def _task(self) -> Any:
        return self._ray.remote(num_cpus=1, max_retries=_RETRIES)(_answer)

    async def ask(self, question: Question[F], log: list[Call]) -> F:
        try:
            finding: F = await self._task.remote(question, self._folder, self.fingerprint(question.kind))
        except self._ray.exceptions.RayError as error:
            raise JudgeDownError(f"Ray could not run the judge: {getattr(error, 'cause', error)}") from None
        return finding

    async def close(self) -> None:
        await super().close()
        if self._joined:
            self._ray.shutdown()


@cache
def _judge_here(folder: Path | None) -> LocalJudge:
    return LocalJudge(LocalModels(folder))


def _answer(question: Question[F], folder: Path | None, fingerprint: str) -> F:
    judge = _judge_here(folder)
    if judge.fingerprint(question.kind) != fingerprint:
        raise JudgeDownError("A worker has another version of ragvet. Install the same one on every node.")
    return asyncio.run(judge.ask(question, []))
