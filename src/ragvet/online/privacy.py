"""Deleting text with all that quotes it: a run or a user's traffic on request, and traffic once it is too old."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from ragvet.cases.case import Case
from ragvet.cases.times import DAY
from ragvet.errors import ConflictError
from ragvet.evaluation.rows import ERASED
from ragvet.evaluation.stages import reply_key
from ragvet.hashing import short_hash
from ragvet.online.judged import NEW_CASES, TRAFFIC, run_name
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.datasets import erase_cases, list_versions, load_version
from ragvet.store.findings import delete_findings, private_keys
from ragvet.store.marks import clear_marks
from ragvet.store.run_cases import Trails, load_cases, load_trails, save_cases
from ragvet.store.runs import RunRecord, delete_run, find_record, find_run, finish_run, list_runs
from ragvet.store.traffic import Deleted, delete_oldest, delete_spans, delete_user

QUOTING = "quotes:"
"""The prefix of the marks that quote users' questions."""
ASKER = "asked_by"
"""The metadata that ties a case in an eval set to the hash of its user's id, so that it can be erased."""
_SPAN_DAYS = 7


@dataclass(frozen=True)
class Forgotten:
    """`datasets` are the versions of eval sets that have lost a case."""

    interactions: int
    datasets: list[str]


def forget_user(database: Database, user_id: str) -> Forgotten:
    user, versions = short_hash(user_id.strip()), []
    with database.transaction(exclusive=True):
        deleted = delete_user(database, user)
        _erase_traffic(database, deleted)
        held = {
            v: {c.id for c in load_version(database, v) if c.metadata.get(ASKER) == asker(user)}
            for v in list_versions(database)
        }
        for version, ids in held.items():
            if ids:
                versions.append(str(version))
                erase_cases(database, version, ids)
                for record in list_runs(database):
                    if record.about.dataset_hash == version.hash:
                        replies = [reply_key(record.id, case_id) for case_id in ids]
                        delete_findings(database, [*replies, *_keys(_erase_rows(database, record, "id", list(ids)))])
    database.shred()
    return Forgotten(len(deleted), versions)


def discard_run(database: Database, name_or_id: str) -> None:
    """With the findings that no other run uses, as they quote its cases. Labels stay."""
    with database.transaction(exclusive=True):
        record = find_record(database, name_or_id)
        if record.about.source == TRAFFIC:
            raise ConflictError("Experiments read judged traffic, so it is kept. retention_days deletes its text.")
        keys = _keys(load_trails(database, record.id).values())
        if record.about.target:
            keys |= {reply_key(record.id, case.id) for case in load_cases(database, record.id)}
        delete_run(database, record)
        for other in list_runs(database):
            keys -= _keys(load_trails(database, other.id).values()) if keys and other.about.judges else set()
        delete_findings(database, keys)
    database.shred()


def asker(user: int) -> str:
    return f"u{user % 2**64:x}"


def expire(database: Database, settings: Settings) -> None:
    """Spans serve only to rebuild a trace when more of it arrives, so they go after a week whatever the setting."""
    days = settings.live.retention_days
    delete_spans(database, time.time() - DAY * min(days or _SPAN_DAYS, _SPAN_DAYS))
    while days:
        with database.transaction(exclusive=True):
            _erase_traffic(database, deleted := delete_oldest(database, time.time() - DAY * days))
        database.shred()
        if not deleted:
            break


def drop_unused_findings(database: Database, run_id: str) -> None:
    """Those of a run of traffic that none of its cases needs."""
    with database.transaction(exclusive=True):
        delete_findings(database, private_keys(database, run_id) - _keys(load_trails(database, run_id).values()))


def _erase_traffic(database: Database, deleted: Sequence[Deleted]) -> None:
    if not deleted:
        return
    clear_marks(database, QUOTING)
    # A case that the judge began on and never finished has no row, and has left findings in its day's run.
    keys, days = [one.key for one in deleted], {run_name(day * DAY) for day in {one.time // DAY for one in deleted}}
    for record in list_runs(database):
        is_traffic = record.about.source in (TRAFFIC, NEW_CASES)
        if is_traffic and (_erase_rows(database, record, "live_key", keys) or record.name in (None, *days)):
            drop_unused_findings(database, record.id)


def _erase_rows(database: Database, record: RunRecord, column: str, values: Sequence[object]) -> list[Trails]:
    """Their text goes. Their scores stay, tied to nobody, so that past rates and drawn labels still add up."""
    if record.status == "unfinished":
        return []
    record, table = find_run(database, record.id)
    doomed = table[column].is_in(values).fill_null(False)
    if not (positions := doomed.arg_true().to_list()):
        return []
    trails, name = load_trails(database, record.id), pl.format("erased-{}", pl.int_range(pl.len()))
    blank = {
        "id": name,
        "group": name,
        "content": pl.lit(ERASED),
        "tags": pl.lit([], pl.List(pl.String)),
        "live_key": None,
    }
    table = table.with_columns(
        pl.when(doomed).then(value).otherwise(c).alias(c) for c, value in blank.items() if c in table
    )
    cases = [Case(table["id"][at], "(deleted)", "") for at in positions]
    save_cases(database, record.id, positions, cases, [{} for _ in positions])
    finish_run(database, record.id, record.about, table, complete=record.status == "done")
    return [trails[at] for at in positions]


def _keys(trails: Iterable[Trails]) -> set[str]:
    return {key for by_judge in trails for trail in by_judge.values() for key in trail.keys.values()}
