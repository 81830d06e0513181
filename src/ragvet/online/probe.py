"""Finding out whether the judges answer, when there is no traffic to try them on."""

import asyncio

from ragvet.cases.citations import read_answer
from ragvet.errors import RagvetError
from ragvet.evaluation.looping import run_async
from ragvet.evaluation.plan import standing_plan
from ragvet.judges.questions import GroundingQuestion
from ragvet.online.allowance import budget_left, is_out_of_money, settle
from ragvet.online.judged import TRAFFIC
from ragvet.settings import Settings
from ragvet.store.checks import begin_check
from ragvet.store.database import Database


def probe_judge(database: Database, settings: Settings) -> None:
    """Put one small question to the judges, past the store, and record whether at least half of them answer."""
    if is_out_of_money(database):
        return
    check, budget = begin_check(database, 0), budget_left(database, settings)
    passage = "The shop opens at 9."
    question = GroundingQuestion("When does it open?", (), (passage,), None, read_answer("It opens at 9 am.", ()))

    async def ask_all() -> list[object]:
        return list(await asyncio.gather(*(judge.ask(question, []) for judge in judges), return_exceptions=True))

    try:
        judges = standing_plan(TRAFFIC, settings, budget).judges
        errors = [str(reply) for reply in run_async(ask_all, judges) if isinstance(reply, Exception)]
        failure = errors[0] if 2 * len(errors) > len(judges) else None
    except RagvetError as error:
        failure = str(error)
    settle(database, check, 0, budget, failure)
