"""Findings, each under a hash of all that the judge read."""

from collections.abc import Collection

from sqlalchemy import bindparam, select

from ragvet.store.database import Database
from ragvet.store.schema import findings

_LOOK_UP = select(findings.c.key, findings.c.body).where(findings.c.key.in_(bindparam("keys", expanding=True)))
_KEYS_AT_ONCE = 10_000


def load_findings(database: Database, keys: Collection[str]) -> dict[str, str]:
    wanted = list(keys)
    with database.transaction() as connection:
        return {
            key: body
            for start in range(0, len(wanted), _KEYS_AT_ONCE)
            for key, body in connection.execute(_LOOK_UP, {"keys": wanted[start : start + _KEYS_AT_ONCE]})
        }


def save_finding(database: Database, key: str, body: str) -> None:
    with database.transaction() as connection:
        connection.execute(database.insert_new(findings), {"key": key, "body": body})
