"""Each time that the judge was put to work on live traffic, or probed: the record behind its service level."""

import time
from typing import NamedTuple

from sqlalchemy import delete, insert, or_, select, update

from ragvet.cases.times import DAY
from ragvet.store.database import Database
from ragvet.store.schema import checks

_KEPT_SECONDS = 7 * DAY


class Check(NamedTuple):
    """`ended` is None while it is going on. A probe has no cases. `failure` says why the judge was down."""

    started: float
    ended: float | None = None
    cases: int = 0
    judged: int = 0
    cost: float = 0
    failure: str | None = None


def begin_check(database: Database, cases: int) -> Check:
    check = Check(time.time(), cases=cases)
    with database.transaction(exclusive=True) as connection:
        abandon_checks(database)  # One goes on at a time.
        connection.execute(delete(checks).where(checks.c.ended < check.started - _KEPT_SECONDS))
        connection.execute(insert(checks).values(check._asdict()))
    return check


def abandon_checks(database: Database) -> None:
    """Those that have not ended died with their process."""
    with database.transaction() as connection:
        connection.execute(delete(checks).where(checks.c.ended.is_(None)))


def end_check(database: Database, check: Check, judged: int, cost: float, failure: str | None) -> None:
    values = {
        "ended": time.time(),
        "cases": check.cases,
        "judged": judged,
        "cost": cost,
        "failure": failure and failure.replace("\0", ""),
    }
    with database.transaction() as connection:
        connection.execute(update(checks).where(checks.c.started == check.started).values(values))


def load_checks(database: Database, since: float) -> list[Check]:
    """Those that had not ended by then, oldest first."""
    query = select(checks).where(or_(checks.c.ended.is_(None), checks.c.ended >= since)).order_by(checks.c.started)
    with database.transaction() as connection:
        return [Check(*row) for row in connection.execute(query)]
