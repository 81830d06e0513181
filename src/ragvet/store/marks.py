"""Small facts by name: the latest result of a slow job, when something last happened, who holds a task."""

import time
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import delete, insert, select

from ragvet.store.database import Database
from ragvet.store.schema import marks


class Mark(NamedTuple):
    time: float
    body: Any


def read_mark(database: Database, key: str) -> Mark | None:
    with database.transaction() as connection:
        row = connection.execute(select(marks).where(marks.c.key == key)).first()
    return Mark(row.time, from_json(row.body)) if row else None


def write_mark(database: Database, key: str, body: object) -> None:
    with database.transaction(exclusive=True) as connection:
        connection.execute(delete(marks).where(marks.c.key == key))
        connection.execute(insert(marks).values(key=key, time=time.time(), body=to_json(body).decode()))


def clear_marks(database: Database, prefix: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(marks).where(marks.c.key.startswith(prefix, autoescape=True)))


def claim(database: Database, key: str, holder: str | None, seconds: float) -> bool:
    """Take or renew a lease, unless another took it within so many seconds. A holder of None cannot renew."""

    def is_free() -> bool:
        held = read_mark(database, key)
        return not held or (holder is not None and held.body == holder) or time.time() - held.time >= seconds

    if not is_free():  # The usual answer needs no lock.
        return False
    with database.transaction(exclusive=True):
        if free := is_free():
            write_mark(database, key, holder)
        return free
