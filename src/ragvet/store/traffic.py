"""Interactions, the feedback on them, and the spans that some are built from."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import Column, Connection, Row, Select, delete, insert, select

from ragvet.cases.case import Case
from ragvet.store import segments
from ragvet.store.database import Database, in_parts
from ragvet.store.run_cases import case_from_json
from ragvet.store.schema import feedback, interactions, spans

_ENOUGH = 2_000_000


class Interaction(NamedTuple):
    """`error` is None when no reply was logged. The two `words` hold a bit for each word of the question."""

    id: str
    key: int
    user: int
    session: int
    experiment: str | None
    variant: str | None
    time: float
    received: float
    error: bool | None
    words_low: int
    words_high: int
    body: str


class Feedback(NamedTuple):
    """`key` is its interaction's. `event` tells apart events that add up; of others of one kind, the latest counts."""

    key: int
    kind: str
    event: int
    value: float
    time: float
    received: float


class Span(NamedTuple):
    trace: str
    id: str
    user: int | None
    received: float
    body: str


class Deleted(NamedTuple):
    key: int
    time: float


def add_interactions(database: Database, arrived: Sequence[Interaction], *, replace: bool = False) -> int:
    """Returns how many were stored. An id that is there already is passed over, unless it is to be replaced."""
    new = {one.id: one for one in reversed(arrived)}
    with database.transaction(exclusive=True) as connection:
        known = {r.id: r.seq for r in _among(connection, select(*interactions.c["id", "seq"]), interactions.c.id, new)}
        if replace:
            segments.remove(connection, interactions, list(known.values()))
        if rows := [one._asdict() for one in reversed(new.values()) if replace or one.id not in known]:
            connection.execute(insert(interactions), rows)
            segments.pack(connection, interactions)
    return len(rows)


def find_clashes(database: Database, arrived: Sequence[Interaction]) -> list[Interaction]:
    """Those whose id is stored with another user or question."""
    query = select(*interactions.c["id", "user", "words_low", "words_high"])
    with database.transaction() as connection:
        stored = set(map(tuple, _among(connection, query, interactions.c.id, {one.id for one in arrived})))
    return [one for one in arrived if (one.id, one.user, one.words_low, one.words_high) not in stored]


def add_feedback(database: Database, arrived: Sequence[Feedback]) -> int:
    """Returns how many were stored: those that neither repeat what is known nor are older than it."""
    with database.transaction(exclusive=True) as connection:
        query = select(*(feedback.c[name] for name in Feedback._fields)).order_by(feedback.c.seq)
        known = _among(connection, query, feedback.c.key, {one.key for one in arrived})
        latest, new = {row[:3]: Feedback(*row) for row in known}, []
        for one in arrived:
            old = latest.get(one[:3])
            # The same value, said later, is kept if it names its time: it outranks what was said in between.
            if not old or (one.time >= old.time and one.value != old.value) or old.time < one.time != one.received:
                latest[one[:3]] = one
                new.append(one._asdict())
        if new:
            connection.execute(insert(feedback), new)
            segments.pack(connection, feedback)
    return len(new)


def add_spans(database: Database, arrived: Sequence[Span]) -> list[Span]:
    """Returns every span of the traces that have gained one."""
    with database.transaction(exclusive=True) as connection:
        rows = _among(connection, select(spans), spans.c.trace, {span.trace for span in arrived})
        known = {row[:2]: Span(*row) for row in rows}
        new = {span[:2]: span for span in arrived if span[:2] not in known}
        if new:
            connection.execute(insert(spans), [span._asdict() for span in new.values()])
    changed = {trace for trace, _ in new}
    return [span for span in (known | new).values() if span.trace in changed]


def read_traffic(database: Database, since: float = 0, experiment: str | None = None) -> pl.DataFrame:
    """The interactions received since then, without their text."""
    with database.transaction() as connection:
        return segments.read(connection, interactions, since, experiment)


def sample_traffic(database: Database, since: float) -> pl.DataFrame:
    """The same, but in heavy traffic only for `one_in` so many users, which bounds the memory that it takes."""
    with database.transaction() as connection:
        return segments.read(connection, interactions, since, most=_ENOUGH)


def read_feedback(database: Database, since: float = 0) -> pl.DataFrame:
    with database.transaction() as connection:
        everything = segments.read(connection, feedback, since)
    return everything.unique(["key", "kind", "event"], keep="last")


def traffic_version(database: Database) -> tuple[int, int]:
    """It changes whenever an interaction or feedback is added."""
    with database.transaction() as connection:
        return segments.newest(connection, interactions), segments.newest(connection, feedback)


def load_interactions(database: Database, seqs: Collection[int]) -> dict[int, Case]:
    with database.transaction() as connection:
        rows = _among(connection, select(interactions.c.seq, interactions.c.body), interactions.c.seq, seqs)
        return {seq: case_from_json(body) for seq, body in rows}


def delete_user(database: Database, user: int) -> list[Deleted]:
    with database.transaction(exclusive=True) as connection:
        query = select(*interactions.c["seq", "key", "id", "time"]).where(interactions.c.user == user)
        rows = connection.execute(query).all()
        traces = {*connection.scalars(select(spans.c.trace).where(spans.c.user == user)), *(row.id for row in rows)}
        for trace in traces:
            connection.execute(delete(spans).where(spans.c.trace == trace))
        return _delete(connection, rows)


def delete_oldest(database: Database, before: float) -> list[Deleted]:
    """Deletes some of what was received before then, few enough that ingest hardly waits."""
    with database.transaction(exclusive=True) as connection:
        first = {}
        for table in (interactions, feedback):
            query = select(*table.c["seq", "key", "time", "received"]).order_by(table.c.seq).limit(segments.ROWS)
            first[table] = [row for row in connection.execute(query) if row.received < before]
        segments.remove(connection, feedback, [row.seq for row in first[feedback]])
        return _delete(connection, first[interactions]) or [Deleted(row.key, row.time) for row in first[feedback]]


def delete_spans(database: Database, before: float) -> None:
    with database.transaction(exclusive=True) as connection:
        connection.execute(delete(spans).where(spans.c.received < before))


def _delete(connection: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Deleted]:
    keys = [row.key for row in rows]
    said = _among(connection, select(feedback.c.seq), feedback.c.key, keys)
    segments.remove(connection, feedback, [row.seq for row in said])
    segments.remove(connection, interactions, [row.seq for row in rows])
    return [Deleted(row.key, row.time) for row in rows]


def _among(
    connection: Connection, query: Select[*tuple[Any, ...]], column: Column[Any], values: Collection[object]
) -> Iterator[Row[*tuple[Any, ...]]]:
    for part in in_parts(values):
        yield from connection.execute(query.where(column.in_(part))).all()
