"""The cases of a run, each with the keys of its findings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Select, delete, insert, select

from ragvet.cases.case import Case
from ragvet.store.database import Database
from ragvet.store.schema import run_cases


@dataclass(frozen=True)
class Trail:
    """For one case, by kind of question: the key of its finding, or why there is none."""

    keys: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


Trails = dict[str, Trail]
"""One case's trail for each judge."""
case_from_json = TypeAdapter(Case).validate_json
trails_from_json = TypeAdapter(Trails).validate_json


def save_cases(
    database: Database, run_id: str, positions: Sequence[int], cases: Sequence[Case], trails: Sequence[Trails]
) -> None:
    """They replace whatever the run held at those positions."""
    rows = [
        {
            "run_id": run_id,
            "position": position,
            "case_id": case.id,
            "body": case_to_json(case),
            "trails": to_json(trail).decode(),
        }
        for position, case, trail in zip(positions, cases, trails, strict=True)
    ]
    with database.transaction(exclusive=True) as connection:
        connection.execute(delete(run_cases).where(run_cases.c.run_id == run_id, run_cases.c.position.in_(positions)))
        connection.execute(insert(run_cases), rows)


def load_trails(database: Database, run_id: str) -> dict[int, Trails]:
    """By position."""
    query = select(run_cases.c.position, run_cases.c.trails).where(run_cases.c.run_id == run_id)
    with database.transaction() as connection:
        return {position: trails_from_json(trails) for position, trails in connection.execute(query)}


def load_case(database: Database, run_id: str, case_id: str) -> tuple[Case, Trails]:
    query = select(run_cases).where(run_cases.c.run_id == run_id, run_cases.c.case_id == case_id)
    with database.transaction() as connection:
        row = connection.execute(query).one()
    return case_from_json(row.body), trails_from_json(row.trails)


def load_cases(database: Database, run_id: str, ids: Collection[str] | None = None) -> Iterator[Case]:
    """In the run's order."""
    query = select(run_cases.c.position, run_cases.c.body).where(run_cases.c.run_id == run_id)
    if ids is None:
        return (case for _, case in _pages(database, query, -1, 2000))
    with database.transaction() as connection:
        rows = connection.execute(query.where(run_cases.c.case_id.in_(ids))).all()
    return (case_from_json(body) for _, body in sorted(map(tuple, rows)))


def search_cases(database: Database, run_id: str, text: str, after: int) -> Iterator[tuple[int, Case]]:
    """The cases past a position whose id, question, answer, reference or passages hold the text."""
    holds = run_cases.c.body.contains if database.is_sqlite else run_cases.c.body.icontains  # SQLite's ignores case.
    query = select(run_cases.c.position, run_cases.c.body).where(
        run_cases.c.run_id == run_id, holds(to_json(text).decode()[1:-1], autoescape=True)
    )
    for position, case in _pages(database, query, after, 200):
        # The query also matches the names of fields.
        fields = (case.id, case.question, case.answer, case.reference, case.error, *(case.texts or ()))
        if any(text.lower() in field.lower() for field in fields if field):
            yield position, case


def _pages(database: Database, query: Select[int, str], after: int, size: int) -> Iterator[tuple[int, Case]]:
    """A page at a time, so that no transaction stays open."""
    while True:
        with database.transaction() as connection:
            rows = connection.execute(query.where(run_cases.c.position > after).order_by("position").limit(size)).all()
        yield from ((row.position, case_from_json(row.body)) for row in rows)
        if len(rows) < size:
            return
        after = rows[-1].position


def case_to_json(case: Case) -> str:
    return to_json(case).decode()
