"""What a run would cost, found by going through it with judges that only count."""

from dataclasses import replace

from ragvet.errors import InputError, JudgeFailedError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import run_async
from ragvet.evaluation.plan import Request, make_plan
from ragvet.evaluation.stages import judge_cases
from ragvet.hashing import digest
from ragvet.judges.questions import F, Judge, Question
from ragvet.models.usage import Call, Usage
from ragvet.report.progress import progress_bar
from ragvet.settings import load_settings
from ragvet.store.database import Database


class _Counter:
    def __init__(self, judge: Judge) -> None:
        self.name, self.concurrency, self.writes_text = judge.name, 256, judge.writes_text
        self._judge = judge
        self.unanswered: dict[str, Usage] = {}

    def fingerprint(self, kind: str) -> str:
        return self._judge.fingerprint(kind)

    def estimate(self, question: Question[F]) -> Usage:
        return self._judge.estimate(question)

    async def ask(self, question: Question[F], log: list[Call]) -> F:
        self.unanswered[digest(question.kind, question)] = self.estimate(question)
        raise JudgeFailedError("dry run")

    async def close(self) -> None:
        await self._judge.close()


def estimate_usage(request: Request) -> tuple[int, Usage, list[str]]:
    """The number of cases, their chat calls, and notes on the input.

    Stored findings cost nothing; retries and reasoning are left out.
    """
    if request.target:
        raise InputError(
            "A dry run needs the answers, and --target has not given them yet. Try --sample with --budget."
        )
    settings = load_settings()
    plan = make_plan(replace(request, engine="process"), settings)
    counters = [_Counter(judge) for judge in plan.judges]
    with Database(settings.db) as database:
        cases, ledgers = plan.with_labels(database).cases, [Ledger(database, counter) for counter in counters]

        async def count() -> None:
            with progress_bar("Counting", len(cases) * len(ledgers)) as advance:
                for batch in cases.batches():
                    await judge_cases(ledgers, batch, tuple(plan.custom.criteria.values()), advance)

        run_async(count, counters)
    usage = sum((usage for counter in counters for usage in counter.unanswered.values()), Usage())
    return len(cases), usage, plan.about.notes
