"""The pipeline: read, ask the system, judge, trace misses, save, calibrate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ragvet.cases.case import has_answers
from ragvet.errors import JudgeDownError
from ragvet.evaluation.ledger import Ledger
from ragvet.evaluation.looping import run_async
from ragvet.evaluation.plan import Function, Plan, Request, make_plan, plan_again
from ragvet.evaluation.results import inherit_draws, recalibrate
from ragvet.evaluation.rows import opinion_of, tabulate
from ragvet.evaluation.run import Run
from ragvet.evaluation.stages import collect_answers, judge_cases, trace_misses
from ragvet.generation.custom import Metric
from ragvet.retrieval.labels import label_notes, rank_labels
from ragvet.settings import Settings, load_settings
from ragvet.store.database import Database
from ragvet.store.runs import begin_run, finish_run, id_of_run


def evaluate(
    data: object,
    *,
    name: str | None = None,
    judge: str | Sequence[str] = (),
    columns: Mapping[str, str] = {},
    measures: str | Sequence[str] = (),
    sample: int | None = None,
    corpus: object = None,
    retriever: Function | None = None,
    target: Function | None = None,
    system: Mapping[str, object] = {},
    criteria: Mapping[str, str] = {},
    metrics: Mapping[str, Metric] = {},
    budget: float | None = None,
) -> Run:
    """Score retrieval and generation, and name the cause of each bad answer.

    Args:
        data: A path, an eval set's name, dicts, a pandas or Polars frame, or a Hugging Face dataset.
        name: The run's name. By default it is made from the file's name and content.
        judge: "local" (the default), "openai:MODEL" or a name from ragvet.toml. Several make a panel.
        columns: Fields that have other names in the data, such as `{"answer": "bot_reply"}`.
        measures: Ranking measures, such as `["ndcg@20"]`.
        sample: Evaluate only this many cases, drawn at random but the same each time.
        corpus: The chunks as indexed, as a path or rows, for tracing retrieval misses.
        retriever: A function from a query to passages, for testing whether a rewrite lost the evidence.
        target: The system to ask each question: a function, "module:function", a URL or a name from ragvet.toml.
        system: The settings of the system under test, such as `{"chunk_size": 400}`.
        criteria: Criteria in plain language, by name. They need an LLM judge.
        metrics: Functions of a case and its findings, by name.
        budget: The most to spend on LLM calls, in US dollars.

    Raises:
        InputError: The input cannot be used. No work has been done.
        JudgeDownError: The judge stopped. Its `run` holds all that was scored, and the same call goes on from there.
    """
    run = carry_out(Request(**locals()))
    if run.summary.stopped:
        raise JudgeDownError(run.summary.stopped, run)
    return run


def carry_out(request: Request) -> Run:
    settings = load_settings()
    plan = make_plan(request, settings)
    with Database(settings.db) as database:
        plan = plan.with_labels(database)
        name, identity = plan.identify()
        replaced = id_of_run(database, name)
        run_id = begin_run(database, name, identity, len(plan.cases), plan.about)
        run_async(lambda: _pipeline(plan, database, run_id), plan.judges)
        inherit_draws(database, replaced or run_id, run_id)
        return Run(database, recalibrate(database, run_id))


def resume(database: Database, settings: Settings, run_id: str) -> Run:
    """Judge what a stored run still lacks, from its own cases. Its judges must be set up as they were."""
    plan = plan_again(database, settings, run_id)
    run_async(lambda: _pipeline(plan, database, run_id), plan.judges)
    return Run(database, recalibrate(database, run_id))


async def _pipeline(plan: Plan, database: Database, run_id: str) -> None:
    cases, notes = plan.cases, list(plan.about.notes)
    if plan.target:
        cases, kept = await collect_answers(plan.target, cases, database, run_id)
        notes += [f"Answers kept from this run's earlier try: {kept:,}. Another name asks afresh."] * bool(kept)
        if not has_answers(cases):  # The target is a retriever.
            plan = replace(plan, judges=[], about=replace(plan.about, judges={}, families={}))
    ranked = [rank_labels(case) for case in cases]
    notes += label_notes(cases, ranked)

    ledgers = [Ledger(database, judge, run_id) for judge in plan.judges]
    judged = await judge_cases(ledgers, cases, tuple(plan.custom.criteria.values())) if ledgers else {}
    findings = {judge: [found for found, _ in results] for judge, results in judged.items()}
    opinions = {judge: opinion_of(cases, ranked, findings.get(judge), plan.custom) for judge in findings or [""]}
    traces = await trace_misses(plan, cases, list(opinions.values()), judged, ledgers, database)

    # A panel goes on while half of its judges do.
    down = [f"{one.judge.name}: {one.stopped}" for one in ledgers if one.stopped]
    stopped = "\n".join(down) if 2 * len(down) > len(ledgers) else None
    about = replace(
        plan.about, measures=list(map(str, plan.measures)), notes=notes + ([] if stopped else down), stopped=stopped
    )
    trails = [{judge: results[at][1] for judge, results in judged.items()} for at in range(len(cases))]
    finish_run(database, run_id, about, cases, trails, tabulate(cases, ranked, plan.measures, opinions, traces))
