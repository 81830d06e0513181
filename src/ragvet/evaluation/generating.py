"""Driving the writing of an eval set until it has enough cases."""

from collections import Counter
from pathlib import Path

from ragvet.cases.case import Case
from ragvet.datasets.generate import Writer, read_documents
from ragvet.datasets.versions import add_version, check_name
from ragvet.errors import InputError, JudgeDownError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import each, run_async
from ragvet.judges.choice import make_judge
from ragvet.models.budget import Budget
from ragvet.report.progress import progress_bar
from ragvet.settings import load_settings
from ragvet.store.database import Database
from ragvet.store.datasets import Version

_DRAFTS_A_CASE = 3


def generate_dataset(name: str, source: Path, count: int, judge_name: str | None) -> tuple[Version, Counter[str]]:
    """The new version, which may have fewer cases than asked for, and why drafts were rejected."""
    check_name(name)
    settings = load_settings()
    judge = make_judge(judge_name or settings.judge[0], settings, Budget(settings.budget))
    if not judge.writes_text:
        raise InputError("Writing questions needs an LLM. Name one with --judge openai:MODEL.")
    corpus, cases = read_documents(source), list[Case]()
    with Database(settings.db) as database, progress_bar("Writing", count) as advance:
        ledger = Ledger(database, judge)
        writer = Writer(corpus, ledger.ask, judge.name)

        async def write_all() -> None:
            drafted = 0
            while (wanted := min(count - len(cases), _DRAFTS_A_CASE * count - drafted)) > 0 and not ledger.stopped:
                drafts = await each(range(drafted, drafted + wanted), writer.write, judge.concurrency, advance)
                cases.extend(case for case in drafts if case and writer.is_new(case))
                drafted += wanted

        run_async(write_all, [judge])
        if ledger.stopped or not cases:
            raise JudgeDownError(ledger.stopped or f"No draft passed its checks: {dict(writer.rejected)}.")
        return add_version(database, name, cases, f"model-written by {judge.name} from {source.name}"), writer.rejected
