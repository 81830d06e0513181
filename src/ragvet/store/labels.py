"""Labels, the draws that chose their cases, and the calibrators fitted to them."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import delete, func, insert, select

from ragvet.cases.labels import Label
from ragvet.hashing import digest
from ragvet.store.database import Database
from ragvet.store.schema import calibrators, draws, labels, preferences, votes

_LABEL = TypeAdapter(Label)


def save_labels(database: Database, new: Sequence[Label]) -> None:
    """Labels are only ever added, so that a correction keeps what it corrects."""
    now = time.time()
    rows = [
        {
            "id": digest(now, n, label),
            "time": now,
            "position": n,
            "content": label.content,
            "body": to_json(label).decode(),
        }
        for n, label in enumerate(new)
    ]
    if rows:
        with database.transaction() as connection:
            connection.execute(insert(labels), rows)


def load_labels(database: Database) -> list[Label]:
    """All labels, oldest first."""
    with database.transaction() as connection:
        bodies = connection.scalars(select(labels.c.body).order_by(labels.c.time, labels.c.position))
        return [_LABEL.validate_json(body) for body in bodies]


def labels_version(database: Database) -> tuple[object, ...]:
    """It changes with any label, draw or calibrator."""
    counts = [select(func.count()).select_from(table).scalar_subquery() for table in (draws, calibrators)]
    with database.transaction() as connection:
        return tuple(connection.execute(select(func.count(), func.max(labels.c.time), *counts)).one())


def newest_label_time(database: Database) -> float | None:
    with database.transaction() as connection:
        newest: float | None = connection.scalar(select(func.max(labels.c.time)))
    return newest


def withdraw_label(database: Database, content: str, labeller: str) -> None:
    """Undo the labeller's latest label on this content."""
    query = select(labels).where(labels.c.content == content).order_by(labels.c.time.desc(), labels.c.position.desc())
    with database.transaction(exclusive=True) as connection:
        own = [row.id for row in connection.execute(query) if _LABEL.validate_json(row.body).labeller == labeller]
        connection.execute(delete(labels).where(labels.c.id.in_(own[:1])))


def save_draw(database: Database, run_id: str, number: int, body: bytes) -> None:
    with database.transaction() as connection:
        connection.execute(insert(draws).values(run_id=run_id, number=number, body=body))


def load_draws(database: Database, run_id: str) -> list[bytes]:
    with database.transaction() as connection:
        return list(connection.scalars(select(draws.c.body).where(draws.c.run_id == run_id).order_by(draws.c.number)))


def save_votes(database: Database, fingerprint: str, run_id: str, by_content: Mapping[str, object]) -> None:
    """What some judges said of a run's labelled cases, so that those train across runs."""
    rows = [
        {
            "fingerprint": fingerprint,
            "run_id": run_id,
            "content": content,
            "body": to_json(body, inf_nan_mode="null").decode(),
        }
        for content, body in by_content.items()
    ]
    with database.transaction(exclusive=True) as connection:
        connection.execute(delete(votes).where(votes.c.run_id == run_id))
        if rows:
            connection.execute(insert(votes), rows)


def load_votes(database: Database, fingerprint: str) -> list[tuple[str, Any]]:
    query = select(votes.c.content, votes.c.body).where(votes.c.fingerprint == fingerprint)
    with database.transaction() as connection:
        return [(content, from_json(body)) for content, body in connection.execute(query.order_by(*votes.primary_key))]


def save_calibrator(database: Database, fingerprint: str, version: int, body: str) -> None:
    with database.transaction() as connection:
        values = {"id": digest(fingerprint, body), "fingerprint": fingerprint, "version": version, "time": time.time()}
        connection.execute(database.insert_new(calibrators).values(**values, body=body))


def calibrated_fingerprints(database: Database) -> list[str]:
    with database.transaction() as connection:
        return list(connection.scalars(select(calibrators.c.fingerprint).distinct()))


def load_calibrator(database: Database, fingerprint: str) -> str | None:
    """The newest one."""
    query = select(calibrators.c.body).where(calibrators.c.fingerprint == fingerprint)
    with database.transaction() as connection:
        body: str | None = connection.scalar(query.order_by(calibrators.c.time.desc()).limit(1))
    return body


def save_preferences(database: Database, fingerprint: str, picks: Mapping[str, tuple[str, str]]) -> None:
    """For each pair of answers, by its hash: the position that a judge picked in each of the two orders."""
    rows = [{"fingerprint": fingerprint, "pair": pair, "forward": a, "backward": b} for pair, (a, b) in picks.items()]
    if rows:
        with database.transaction() as connection:
            connection.execute(database.insert_new(preferences), rows)


def load_preferences(database: Database, fingerprint: str) -> list[tuple[str, str]]:
    query = select(preferences.c.forward, preferences.c.backward).where(preferences.c.fingerprint == fingerprint)
    with database.transaction() as connection:
        return [(forward, backward) for forward, backward in connection.execute(query)]
