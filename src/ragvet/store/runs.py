"""Runs: their names, how each was made, and its table of scores."""

import io
import secrets
import time
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl
from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Row, delete, insert, or_, select, update

from ragvet.errors import ConflictError, InputError, NotFoundError
from ragvet.hashing import digest
from ragvet.store.database import Database
from ragvet.store.schema import calls, draws, releases, run_cases, runs, votes


@dataclass(frozen=True)
class About:
    """How a run was made. `judges` maps names to fingerprints; `stopped` says why judging ended early.

    `revision` changes whenever the run's table is written.
    """

    source: str
    dataset: str | None = None
    dataset_hash: str | None = None
    measures: list[str] = field(default_factory=list)
    judges: dict[str, str] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)
    criteria: dict[str, str] = field(default_factory=dict)
    functions: list[str] = field(default_factory=list)
    target: str | None = None
    commit: str | None = None
    system: dict[str, str] = field(default_factory=dict)
    sampled_from: int | None = None
    must_pass_left_out: int = 0
    notes: list[str] = field(default_factory=list)
    stopped: str | None = None
    revision: str = ""

    @property
    def fingerprint(self) -> str:
        """Of all the judges together. A calibrator belongs to it."""
        return digest(sorted(self.judges.items()))


@dataclass(frozen=True)
class RunRecord:
    """`name` is None once a newer run has taken it over."""

    id: str
    name: str | None
    started: float
    cases: int
    status: Literal["unfinished", "stopped", "incomplete", "done"]
    about: About


_ABOUT = TypeAdapter(About)
_RECORD = select(runs.c.id, runs.c.name, runs.c.started, runs.c.cases, runs.c.status, runs.c.about)


def begin_run(database: Database, name: str, identity: str, cases: int, about: About) -> str:
    """The id of the run with this name if its inputs and judges are the same, else of a new run that takes the name."""
    same = select(runs.c.id).where(runs.c.name == name, runs.c.identity == identity)
    # A live system may have changed since, so only a run that was cut short keeps its answers.
    same = same.where(runs.c.status.in_(["unfinished", "stopped"])) if about.target else same
    with database.transaction(exclusive=True) as connection:
        if run_id := connection.scalar(same):
            return str(run_id)
        connection.execute(update(runs).where(runs.c.name == name).values(name=None))
        run_id = secrets.token_hex(6)
        values = {"id": run_id, "name": name, "identity": identity, "started": time.time(), "cases": cases}
        connection.execute(
            insert(runs).values(
                **values, status="unfinished", dataset=about.dataset_hash, about=to_json(about).decode()
            )
        )
        return run_id


def finish_run(database: Database, run_id: str, about: About, scores: pl.DataFrame, *, complete: bool = True) -> None:
    parquet = io.BytesIO()
    scores.write_parquet(parquet)
    status = "stopped" if about.stopped else "done" if complete else "incomplete"
    about = replace(about, revision=secrets.token_hex(4))
    values = {"status": status, "about": to_json(about).decode(), "cases": scores.height, "scores": parquet.getvalue()}
    with database.transaction() as connection:
        connection.execute(update(runs).where(runs.c.id == run_id).values(values))


def delete_run(database: Database, record: RunRecord) -> None:
    """Its findings and their calls stay, since other runs may share them."""
    with database.transaction(exclusive=True) as connection:
        if release := connection.scalar(select(releases.c.name).where(releases.c.body.contains(f'"{record.id}"'))):
            raise ConflictError(f"The release '{release}' rests on this run, so it is kept.")
        connection.execute(update(calls).where(calls.c.run_id == record.id).values(run_id=None))
        for table in (run_cases, draws, votes):
            connection.execute(delete(table).where(table.c.run_id == record.id))
        connection.execute(delete(runs).where(runs.c.id == record.id))


def id_of_run(database: Database, name_or_id: str) -> str | None:
    query = select(runs.c.id).where(or_(runs.c.name == name_or_id, runs.c.id == name_or_id))
    with database.transaction() as connection:
        found: str | None = connection.scalar(query)
    return found


def list_runs(database: Database) -> list[RunRecord]:
    with database.transaction() as connection:
        return [_record(row) for row in connection.execute(_RECORD.order_by(runs.c.started.desc()))]


def find_record(database: Database, name_or_id: str) -> RunRecord:
    query = _RECORD.where(or_(runs.c.name == name_or_id, runs.c.id == name_or_id))
    with database.transaction() as connection:
        row = connection.execute(query.order_by(runs.c.started.desc())).first()
    if row is None:
        raise NotFoundError(f"There is no run '{name_or_id}' in {database}. `ragvet runs` lists them.")
    return _record(row)


def find_run(database: Database, name_or_id: str) -> tuple[RunRecord, pl.DataFrame]:
    query = _RECORD.add_columns(runs.c.scores).where(runs.c.id == find_record(database, name_or_id).id)
    with database.transaction() as connection:
        row = connection.execute(query).one()
    if row.scores is None:
        raise InputError(f"The run '{name_or_id}' is unfinished. Repeat its `ragvet eval` command to go on.")
    # Joining a few columns' pieces at a time spares Polars a copy of the whole table when it first adds to it.
    names, step = list(pl.read_parquet_schema(row.scores)), 1 + 5_000_000 // (row.cases + 1)
    parts = (pl.read_parquet(row.scores, columns=names[at : at + step]).rechunk() for at in range(0, len(names), step))
    return _record(row), pl.DataFrame([column for part in parts for column in part])


def _record(row: Row[*tuple[object, ...]]) -> RunRecord:
    return RunRecord(row.id, row.name, row.started, row.cases, row.status, _ABOUT.validate_json(row.about))
