"""Deleting traffic: one user's on request, and everyone's once it is older than the retention setting."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import polars as pl

from ragvet.cases.case import Case
from ragvet.evaluation.rows import ERASED
from ragvet.hashing import short_hash
from ragvet.online.judged import NEW_CASES, TRAFFIC
from ragvet.online.signals import DAY
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.datasets import list_versions, load_version
from ragvet.store.findings import delete_unused_findings
from ragvet.store.marks import clear_marks
from ragvet.store.runs import Trails, find_run, finish_run, list_runs, load_trails, save_cases
from ragvet.store.traffic import delete_oldest, delete_spans, delete_user

QUOTING = "quotes:"
"""The prefix of the marks that quote users' questions."""
ORIGIN = "traffic_key"
"""The metadata that ties a case in an eval set to its interaction."""
_SPAN_DAYS = 7


@dataclass(frozen=True)
class Forgotten:
    """`datasets` are the versions that hold a question of the user's. They are immutable, so a person deletes them."""

    interactions: int
    datasets: list[str]


def forget_user(database: Database, user_id: str) -> Forgotten:
    with database.transaction(exclusive=True):
        keys = delete_user(database, short_hash(user_id.strip()))
        _erase_judged(database, keys)
    database.shred()
    origins = {origin_of(key) for key in keys}
    holders = [
        v
        for v in list_versions(database)
        if any(str(c.metadata.get(ORIGIN)) in origins for c in load_version(database, v))
    ]
    return Forgotten(len(keys), list(map(str, holders)))


def origin_of(key: int) -> str:
    return f"t{key % 2**64:x}"


def expire(database: Database, settings: Settings) -> None:
    """Spans serve only to rebuild a trace when more of it arrives, so they go after a week whatever the setting."""
    days = settings.live.retention_days
    delete_spans(database, time.time() - DAY * min(days or _SPAN_DAYS, _SPAN_DAYS))
    while days:
        with database.transaction(exclusive=True):
            _erase_judged(database, keys := delete_oldest(database, time.time() - DAY * days))
        database.shred()
        if not keys:
            break


def drop_findings(database: Database, run_id: str, trails: Iterable[Trails]) -> None:
    """Those behind these trails, unless another of the run's cases shares them."""
    delete_unused_findings(database, run_id, _keys(load_trails(database, run_id).values()), _keys(trails))


def _erase_judged(database: Database, keys: Collection[int]) -> None:
    """Their text goes. Their scores stay, tied to nobody, so that past rates and drawn labels still add up."""
    if not keys:
        return
    clear_marks(database, QUOTING)
    for record in list_runs(database):
        if record.about.source not in (TRAFFIC, NEW_CASES) or record.status == "unfinished":
            continue
        record, table = find_run(database, record.id)
        doomed = table["live_key"].is_in(list(keys)).fill_null(False)
        if positions := doomed.arg_true().to_list():
            trails, name = load_trails(database, record.id), pl.format("erased-{}", pl.int_range(pl.len()))
            blank = {
                "id": name,
                "group": name,
                "content": pl.lit(ERASED),
                "live_key": None,
                "tags": pl.lit([], pl.List(pl.String)),
            }
            table = table.with_columns(
                pl.when(doomed).then(value).otherwise(column).alias(column) for column, value in blank.items()
            )
            cases = [Case(table["id"][at], "(deleted)", "") for at in positions]
            save_cases(database, record.id, positions, cases, [{} for _ in positions])
            finish_run(database, record.id, record.about, table)
            drop_findings(database, record.id, [trails[at] for at in positions])


def _keys(trails: Iterable[Trails]) -> set[str]:
    return {key for by_judge in trails for trail in by_judge.values() for key in trail.keys.values()}
