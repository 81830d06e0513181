"""The outbox: a row for each alert and channel, written in the same transaction as whatever raised it."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import select, update

from ragvet.store.database import Database
from ragvet.store.schema import alerts


class Delivery(NamedTuple):
    """`due` is None once nothing more will be tried. `outcome` is that of the last try."""

    id: str
    channel: str
    time: float
    due: float | None
    attempts: int
    outcome: str | None
    body: str


def add_deliveries(database: Database, deliveries: Iterable[Delivery]) -> None:
    with database.transaction() as connection:
        connection.execute(database.insert_new(alerts), [one._asdict() for one in deliveries])


def take_due(database: Database, channel: str, now: float, hold: float) -> Delivery | None:
    """The oldest that is due. No other process gets it for `hold` seconds, after which it is due again."""
    query = select(alerts).where(alerts.c.channel == channel, alerts.c.due <= now).order_by(alerts.c.time).limit(1)
    with database.transaction() as connection:
        if not connection.execute(query).first():
            return None
    with database.transaction(exclusive=True) as connection:
        if row := connection.execute(query).first():
            save_delivery(database, Delivery(*row)._replace(due=now + hold))
    return Delivery(*row) if row else None


def save_delivery(database: Database, delivery: Delivery) -> None:
    this = update(alerts).where(alerts.c.id == delivery.id, alerts.c.channel == delivery.channel)
    with database.transaction() as connection:
        connection.execute(this.values(due=delivery.due, attempts=delivery.attempts, outcome=delivery.outcome))


def latest_deliveries(database: Database, count: int) -> list[Delivery]:
    with database.transaction() as connection:
        return [
            Delivery(*row)
            for row in connection.execute(select(alerts).order_by(alerts.c.time.desc(), "id").limit(count))
        ]
