"""The pipeline: read, hold retrieval against its labels, judge, derive, save."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from anyio.from_thread import start_blocking_portal

from ragvet.errors import JudgeDownError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.plan import make_plan
from ragvet.evaluation.rows import tabulate
from ragvet.evaluation.run import Run
from ragvet.report.progress import progress_bar
from ragvet.settings import load_settings
from ragvet.store.database import Database
from ragvet.store.runs import Trail, begin_run, finish_run


class StoppedError(JudgeDownError):
    """The judge went down during a run. `run` holds all that was scored, and the same call goes on from there."""

    def __init__(self, reason: str, run: Run) -> None:
        super().__init__(reason)
        self.run = run


def evaluate(
    data: object,
    *,
    name: str | None = None,
    judge: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    measures: Sequence[str] = (),
    sample: int | None = None,
) -> Run:
    """Score retrieval and generation, and name the cause of each bad answer.

    Args:
        data: A path, dicts, a pandas or Polars frame, or a Hugging Face dataset.
        name: The run's name. By default it is made from the file's name and content.
        judge: "local", which is the default.
        columns: Fields that have other names in the data, such as `{"answer": "bot_reply"}`.
        measures: Ranking measures, such as `["ndcg@20"]`.
        sample: Evaluate only this many cases, drawn at random but the same each time.
    """
    settings = load_settings()
    plan = make_plan(data, settings, name, judge, columns or {}, measures, sample)
    cases, about = plan.cases, plan.about

    with Database(settings.db) as database:
        run_id = begin_run(database, plan.name, plan.identity, len(cases), about)
        findings, trails = None, [Trail()] * len(cases)
        if plan.judge:
            ledger = Ledger(database, plan.judge)
            # The judge gets an event loop and a thread of its own, so the caller may be inside another loop.
            with progress_bar("Judging", len(cases)) as advance, start_blocking_portal() as portal:
                judged = portal.call(ledger.judge_all, cases, advance)
            findings, trails = [found for found, _ in judged], [trail for _, trail in judged]
            about = replace(about, stopped=ledger.stopped)
        table = tabulate(cases, plan.ranked, findings, plan.measures)
        finish_run(database, run_id, about, zip(cases, trails, strict=True), table)
        run = Run(database, run_id)

    if about.stopped:
        raise StoppedError(about.stopped, run)
    return run
