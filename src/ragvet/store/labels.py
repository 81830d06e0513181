"""Labels, and the draws that chose their cases."""

import time
from collections.abc import Sequence

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import delete, func, insert, select

from ragvet.cases.labels import Label
from ragvet.hashing import digest
from ragvet.store.database import Database
from ragvet.store.schema import calibrators, draws, labels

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
