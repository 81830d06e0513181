"""What judges said of labelled cases and of pairs of answers, and the calibrators fitted to that."""

import time
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import delete, insert, select

from ragvet.hashing import digest
from ragvet.store.database import Database
from ragvet.store.schema import calibrators, preferences, votes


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
