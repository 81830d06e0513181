"""Named eval sets and their immutable versions."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select, update

from ragvet.cases.case import Case
from ragvet.errors import InputError
from ragvet.store.database import Database
from ragvet.store.experiments import running_on
from ragvet.store.run_cases import case_from_json, case_to_json
from ragvet.store.schema import dataset_cases, datasets, runs


@dataclass(frozen=True)
class Version:
    """`hash` is of the cases' content. `note` says where they came from."""

    name: str
    number: int
    hash: str
    created: float
    cases: int
    note: str

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"


def save_version(database: Database, name: str, content_hash: str, cases: Sequence[Case], note: str) -> Version:
    """A new version, unless the newest one has this content."""
    with database.transaction(exclusive=True) as connection:
        newest = next(reversed(list_versions(database, name)), None)
        if newest and newest.hash == content_hash:
            return newest
        version = Version(name, newest.number + 1 if newest else 1, content_hash, time.time(), len(cases), note)
        if not connection.scalar(select(func.count()).where(datasets.c.hash == content_hash)):
            rows = [{"hash": content_hash, "position": n, "body": case_to_json(case)} for n, case in enumerate(cases)]
            connection.execute(insert(dataset_cases), rows)
        connection.execute(insert(datasets).values(vars(version)))
        return version


def list_versions(database: Database, name: str | None = None) -> list[Version]:
    """Of one set or of all, oldest first."""
    query = select(datasets) if name is None else select(datasets).where(datasets.c.name == name)
    with database.transaction() as connection:
        return [Version(*row) for row in connection.execute(query.order_by(datasets.c.name, datasets.c.number))]


def load_version(database: Database, version: Version) -> list[Case]:
    query = select(dataset_cases.c.body).where(dataset_cases.c.hash == version.hash).order_by(dataset_cases.c.position)
    with database.transaction() as connection:
        return [case_from_json(body) for body in connection.scalars(query)]


def erase_cases(database: Database, version: Version, ids: Collection[str]) -> None:
    """The one change that a version allows, for deleting a user's data. It keeps its hash."""
    own = dataset_cases.c.hash == version.hash
    with database.transaction(exclusive=True) as connection:
        rows = connection.execute(select(dataset_cases.c.position, dataset_cases.c.body).where(own)).all()
        doomed = [position for position, body in rows if case_from_json(body).id in ids]
        connection.execute(delete(dataset_cases).where(own, dataset_cases.c.position.in_(doomed)))
        connection.execute(
            update(datasets).where(datasets.c.hash == version.hash).values(cases=len(rows) - len(doomed))
        )


def delete_version(database: Database, version: Version) -> None:
    with database.transaction(exclusive=True) as connection:
        users = connection.scalars(
            select(func.coalesce(runs.c.name, runs.c.id)).where(runs.c.dataset == version.hash)
        ).all()
        if users:
            listed = ", ".join(users[:10])
            raise InputError(f"{version} is in use by these runs, so it is kept: {listed}. See `ragvet delete`.")
        if running := ", ".join(one.name for one in running_on(database, version.hash)):
            raise InputError(f"{version} is in use by these running experiments, so it is kept: {running}.")
        connection.execute(delete(datasets).where(datasets.c.name == version.name, datasets.c.number == version.number))
        if not connection.scalar(select(func.count()).where(datasets.c.hash == version.hash)):
            connection.execute(delete(dataset_cases).where(dataset_cases.c.hash == version.hash))
