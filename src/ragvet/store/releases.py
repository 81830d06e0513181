"""Releases and their steps, as JSON that the release layer gives meaning to."""

from sqlalchemy import func, insert, select, update

from ragvet.store.database import Database
from ragvet.store.schema import release_steps, releases


def save_step(database: Database, name: str, number: int, release: str, step: str) -> bool:
    """Steps count from 0. False, with nothing saved, if another process has taken this one."""
    with database.transaction(exclusive=True) as connection:
        if connection.scalar(select(func.count()).where(release_steps.c.name == name)) != number:
            return False
        connection.execute(database.insert_new(releases).values(name=name, body=release))
        connection.execute(update(releases).where(releases.c.name == name).values(body=release))
        connection.execute(insert(release_steps).values(name=name, number=number, body=step))
        return True


def load_releases(database: Database, *names: str) -> list[str]:
    """Those with these names, or else all."""
    query = select(releases.c.body).where(releases.c.name.in_(names)) if names else select(releases.c.body)
    with database.transaction() as connection:
        return list(connection.scalars(query))


def load_steps(database: Database, name: str) -> list[str]:
    query = select(release_steps.c.body).where(release_steps.c.name == name).order_by(release_steps.c.number)
    with database.transaction() as connection:
        return list(connection.scalars(query))
