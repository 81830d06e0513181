"""Findings, each under a hash of all that the judge read, and the calls that produced them.

Corpus searches and the answers of a system under test are kept the same way.
"""

from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, delete, func, select

from ragvet.models.usage import Call, Usage
from ragvet.store.database import Database, in_parts
from ragvet.store.schema import calls, findings

_LOOK_UP = select(findings.c.key, findings.c.body).where(findings.c.key.in_(bindparam("keys", expanding=True)))


def load_findings(database: Database, keys: Collection[str]) -> dict[str, str]:
    with database.transaction() as connection:
        return {key: body for part in in_parts(keys) for key, body in connection.execute(_LOOK_UP, {"keys": part})}


class Found(NamedTuple):
    """`body` is None when the calls came to nothing. They were paid for, so they are kept all the same."""

    key: str
    body: str | None
    log: Sequence[Call] = ()


def save_findings(database: Database, found: Sequence[Found], run_id: str | None = None) -> None:
    bodies = [{"key": key, "body": body} for key, body, _ in found if body is not None]
    logged = [
        {
            "run_id": run_id,
            "finding_key": key,
            "prompt_tokens": call.usage.prompt_tokens,
            "completion_tokens": call.usage.completion_tokens,
            "cost": call.usage.cost,
            "body": to_json({"request": call.request, "reply": call.reply}, inf_nan_mode="null").decode(),
        }
        for key, _, log in found
        for call in log
    ]
    with database.transaction() as connection:
        if bodies:  # In the keys' order, so that two runs that save the same findings cannot deadlock.
            connection.execute(database.insert_new(findings), sorted(bodies, key=itemgetter("key")))
        if logged:
            connection.execute(calls.insert(), logged)


def load_calls(database: Database, keys: Collection[str]) -> list[dict[str, Any]]:
    """The requests and replies behind some findings, oldest first."""
    query = select(calls.c.body).where(calls.c.finding_key.in_(keys)).order_by(calls.c.id)
    with database.transaction() as connection:
        return [from_json(body) for body in connection.scalars(query)]


def load_usage(database: Database, run_id: str) -> Usage:
    sums = (func.coalesce(func.sum(calls.c[name]), 0) for name in ("prompt_tokens", "completion_tokens", "cost"))
    query = select(func.count(), func.count(calls.c.cost), *sums).where(calls.c.run_id == run_id)
    with database.transaction() as connection:
        count, priced, prompt_tokens, completion_tokens, cost = connection.execute(query).one()
    return Usage(count, prompt_tokens, completion_tokens, float(cost) if priced == count else None)


def private_prefix(run_id: str) -> str:
    """What the keys begin with, of findings that serve one run alone."""
    return f"{run_id}:"


def private_keys(database: Database, run_id: str) -> set[str]:
    with database.transaction() as connection:
        columns = findings.c.key, calls.c.finding_key
        return {
            key for c in columns for key in connection.scalars(select(c).where(c.startswith(private_prefix(run_id))))
        }


def delete_findings(database: Database, keys: Collection[str]) -> None:
    """And the calls behind them."""
    with database.transaction(exclusive=True) as connection:
        for part in in_parts(keys):
            connection.execute(delete(findings).where(findings.c.key.in_(part)))
            connection.execute(delete(calls).where(calls.c.finding_key.in_(part)))
