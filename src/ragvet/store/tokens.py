"""Tokens for the server. Only their hashes are kept."""

import hashlib
import hmac
import secrets
import time
from typing import NamedTuple

from sqlalchemy import delete, insert, select, update

from ragvet.errors import ConflictError, NotFoundError
from ragvet.settings import check_name
from ragvet.store.database import Database
from ragvet.store.schema import tokens


class Token(NamedTuple):
    name: str
    role: str
    hash: str
    session_hash: str
    created: float
    revoked: float | None


def hash_of(secret: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def session_of(secret: str) -> str:
    """What a browser's cookie holds in place of the token. It opens pages, and not the API."""
    return hmac.new(secret.encode(errors="replace"), b"session", "sha256").hexdigest()


def create_token(database: Database, name: str, role: str) -> str:
    check_name(name)
    secret = f"rv_{secrets.token_urlsafe(32)}"
    token = Token(name, role, hash_of(secret), hash_of(session_of(secret)), time.time(), None)
    with database.transaction(exclusive=True) as connection:
        if any(old.name == name and not old.revoked for old in list_tokens(database)):
            raise ConflictError(f"There is a token '{name}'. Revoke it first, or choose another name.")
        connection.execute(delete(tokens).where(tokens.c.name == name))
        connection.execute(insert(tokens).values(token._asdict()))
    return secret


def revoke_token(database: Database, name: str) -> None:
    """The row stays, so that revoking the last token leaves the server shut and not open."""
    with database.transaction() as connection:
        if not connection.execute(update(tokens).where(tokens.c.name == name).values(revoked=time.time())).rowcount:
            raise NotFoundError(f"There is no token '{name}'. `ragvet token list` names them.")


def list_tokens(database: Database) -> list[Token]:
    with database.transaction() as connection:
        return [Token(*row) for row in connection.execute(select(tokens).order_by(tokens.c.created))]
