"""Asking a judge only the questions that a benchmark needs. Findings are stored, so a second run is free."""

from data import WORK

from ragvet.cases.read import read_cases
from ragvet.errors import JudgeFailedError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import each, run_async
from ragvet.generation.metrics import score_generation
from ragvet.judges.choice import make_judge
from ragvet.judges.inquiry import inquire
from ragvet.models.budget import Budget
from ragvet.report.progress import progress_bar
from ragvet.settings import load_settings
from ragvet.store.database import Database

STORE = f"sqlite:///{WORK}/findings.db"
FIELDS = ("question", "history", "contexts", "answer", "reference")


def judge_rows(rows, kinds, judge="local"):
    """For each row, its findings and its generation scores by name."""
    plain = [
        {name: row.get(name) for name in FIELDS} | {"question": row.get("question") or "Summarize."} for row in rows
    ]
    cases, _ = read_cases(plain, {})
    with Database(STORE) as database, progress_bar("Judging", len(cases)) as advance:
        ledger = Ledger(database, make_judge(judge, load_settings(), Budget(None)))

        async def ask(question):
            if question.kind not in kinds:
                raise JudgeFailedError("not needed")
            return await ledger.ask(question)

        def step(case):
            return inquire(case, ask, ledger.judge.writes_text, ())

        findings = run_async(lambda: each(cases, step, ledger.judge.concurrency, advance), [ledger.judge])
    if ledger.stopped:
        raise SystemExit(ledger.stopped)
    return [
        (found, {name: score.value for name, score in score_generation(case, found, False).items()})
        for case, found in zip(cases, findings, strict=True)
    ]
