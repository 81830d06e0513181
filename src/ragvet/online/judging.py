"""Judging a sample of live traffic, and all that was thumbed down, within a budget."""

import itertools
import random
import time
from collections.abc import Sequence

import polars as pl

from ragvet.cases.case import Case
from ragvet.cases.times import DAY
from ragvet.errors import JudgeDownError, RagvetError
from ragvet.evaluation.looping import run_async
from ragvet.evaluation.plan import Plan, standing_plan
from ragvet.evaluation.rows import any_cites
from ragvet.evaluation.stages import Scorer
from ragvet.hashing import digest
from ragvet.online.allowance import budget_left, settle
from ragvet.online.judged import TRAFFIC, read_judged, run_name, traffic_runs, weigh, with_live
from ragvet.online.privacy import drop_unused_findings
from ragvet.online.signals import with_feedback
from ragvet.report.progress import Advance, progress_bar, unseen
from ragvet.settings import Settings
from ragvet.store.checks import begin_check
from ragvet.store.database import Database
from ragvet.store.run_cases import Trails, save_cases
from ragvet.store.runs import begin_run, find_record, find_run, finish_run
from ragvet.store.traffic import load_interactions, read_traffic

AT_ONCE = 20
# A trace's last spans arrive a moment after its first.
SETTLE_SECONDS = 1


def judge_traffic(database: Database, settings: Settings, most: int, advance: Advance = unseen) -> int:
    """Judge up to so many of the interactions that arrived in the last day, and return how many that was."""
    now = time.time()
    recent = read_traffic(database, now - DAY).filter(
        pl.col("error").is_not_null(), pl.col("received") < now - SETTLE_SECONDS
    )
    if recent.is_empty():
        return 0
    done = read_judged(database, recent.select(pl.col("time").min()).item())["live_seq"]
    chosen = _choose(with_feedback(database, recent.filter(~pl.col("seq").is_in(done.implode()))), most)
    if chosen.is_empty():
        return 0

    check, budget = begin_check(database, chosen.height), budget_left(database, settings)
    judged, failure = 0, None
    try:
        for day in chosen.with_columns(day=pl.col("time") // DAY).partition_by("day"):
            whole, failure = _judge_day(database, standing_plan(TRAFFIC, settings, budget), day, advance)
            judged += whole
            if failure:
                break
    except RagvetError as error:
        failure = str(error)
    settle(database, check, judged, budget, failure)
    if failure:
        raise JudgeDownError(failure)
    return chosen.height


def judge_sample(database: Database, settings: Settings, count: int) -> None:
    """Judge up to so many now, whatever the hourly allowance."""
    time.sleep(SETTLE_SECONDS)
    with progress_bar("Judging", count * len(settings.judge)) as advance:
        while count and (done := judge_traffic(database, settings, min(count, 5 * AT_ONCE), advance)):
            count -= done


def reweigh(database: Database) -> None:
    """Bring the last two days' weights up to date with the traffic and thumbs that have come since."""
    since = (time.time() // DAY - 1) * DAY
    if records := traffic_runs(database, since):
        traffic = _traffic_since(database, since)
        for record in records:
            with database.transaction(exclusive=True):
                record, table = find_run(database, record.id)
                if not (weighed := weigh(table, traffic)).equals(table):
                    finish_run(database, record.id, record.about, weighed)


def _choose(waiting: pl.DataFrame, most: int) -> pl.DataFrame:
    """In the order of their hashes, which is random. A third of the room is kept for those that were not disliked."""
    disliked = pl.col("thumbs").eq_missing(0)
    downs, others = (waiting.filter(kind).bottom_k(most, by="key").sort("key") for kind in (disliked, ~disliked))
    others = others.head(max(most - downs.height, (most + random.randrange(3)) // 3))
    return pl.concat([downs.head(most - others.height), others])


def _traffic_since(database: Database, start: float) -> pl.DataFrame:
    return with_feedback(database, read_traffic(database, min(start, time.time()) - DAY))


def _judge_day(database: Database, plan: Plan, chosen: pl.DataFrame, advance: Advance) -> tuple[int, str | None]:
    """How many were fully judged, and why the judge stopped if it did. What it stopped short of is tried again."""
    about, start = plan.about, chosen["day"][0] * DAY
    run_id = begin_run(database, run_name(start), digest(about.judges, about.criteria, about.functions), 0, about)
    by_seq = load_interactions(database, chosen["seq"].to_list())
    if (chosen := chosen.filter(pl.col("seq").is_in(list(by_seq)))).is_empty():
        return 0, None
    cases = [by_seq[seq] for seq in chosen["seq"]]
    cited = read_judged(database, start)["citation_recall"].is_not_null().any()
    scorer = Scorer(plan, database, run_id, cites=cited or any_cites(cases), private=True)
    table, trails = run_async(lambda: scorer.score(cases, advance), plan.judges)
    whole = [2 * sum(bool(trail.failures) for trail in by_judge.values()) <= len(by_judge) for by_judge in trails]
    kept = [ok or not scorer.stopped for ok in whole]
    _append(database, run_id, with_live(table, chosen), cases, trails, kept)
    return sum(whole), scorer.stopped


def _append(
    database: Database,
    run_id: str,
    new: pl.DataFrame,
    cases: Sequence[Case],
    trails: Sequence[Trails],
    kept: list[bool],
) -> None:
    traffic = _traffic_since(database, new["live_time"][0] // DAY * DAY)
    with database.transaction(exclusive=True):
        # A user may have been deleted, or a trace rebuilt, while the judge was at work.
        present = load_interactions(database, new["live_seq"].to_list())
        rows = [at for at, seq in enumerate(new["live_seq"]) if kept[at] and seq in present]
        record, rebuilt = find_record(database, run_id), False
        if rows:
            old = new.clear() if record.status == "unfinished" else find_run(database, run_id)[1]
            # A rebuilt trace takes the place of what was judged of it before.
            places = {key: place for place, key in enumerate(old["live_key"]) if key is not None}
            rebuilt = any(key in places for key in new["live_key"])
            added = itertools.count(old.height)
            positions = [places[key] if key in places else next(added) for key in new["live_key"].gather(rows)]
            both = pl.concat(
                [old.with_row_index(), new[rows].with_columns(index=pl.Series(positions))], how="diagonal_relaxed"
            )
            table = both.unique("index", keep="last").sort("index").drop("index")
            save_cases(database, run_id, positions, [cases[at] for at in rows], [trails[at] for at in rows])
            finish_run(database, run_id, record.about, weigh(table, traffic))
    if len(rows) < len(cases) or rebuilt:
        drop_unused_findings(database, run_id)
