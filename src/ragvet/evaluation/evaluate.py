"""The pipeline: read, ask the system, judge, trace misses, save, calibrate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from ragvet.cases.corpus import Catalogue
from ragvet.cases.spool import Spool
from ragvet.errors import JudgeDownError
from ragvet.evaluation.looping import run_async
from ragvet.evaluation.plan import Function, Plan, Request, make_plan, plan_again
from ragvet.evaluation.recalibration import inherit_draws, recalibrate
from ragvet.evaluation.rows import any_cites
from ragvet.evaluation.run import Run
from ragvet.evaluation.stages import Scorer, collect_answers
from ragvet.generation.custom import Metric
from ragvet.report.progress import forewarn, progress_bar
from ragvet.settings import Settings, load_settings
from ragvet.store.database import Database
from ragvet.store.run_cases import save_cases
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
    engine: str = "process",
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
        engine: Where the local judge works: "process" for here, or "ray" for a Ray cluster.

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
    forewarn(plan.about.notes)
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
        notes += plan.target.notes()
        if not cases.has_answers:  # The target is a retriever.
            plan = replace(plan, judges=[], about=replace(plan.about, judges={}, families={}))

    if plan.corpus and cases.labelled:
        cases = Spool(map(Catalogue(plan.corpus).identify, cases))

    scorer = Scorer(plan, database, run_id, cites=cases.has_answers and any_cites(cases))
    tables, complete, done = [], True, 0
    with progress_bar("Judging" if plan.judges else "Scoring", len(cases) * max(len(plan.judges), 1)) as advance:
        for batch in cases.batches():
            table, trails = await scorer.score(batch, advance)
            save_cases(database, run_id, range(done, done := done + len(batch)), batch, trails)
            complete &= not any(trail.failures for by_judge in trails for trail in by_judge.values())
            tables.append(table)

    notes += scorer.labels.notes() + ([] if scorer.stopped else scorer.down)
    about = replace(plan.about, measures=list(map(str, plan.measures)), notes=notes, stopped=scorer.stopped)
    finish_run(database, run_id, about, pl.concat(tables), complete=complete)
