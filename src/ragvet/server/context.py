"""What handlers are given: the store, the settings, and a caller who has the role that they ask for."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from pydantic import Field

from ragvet.server.guard import CSRF, Caller
from ragvet.settings import NAME, Settings
from ragvet.store.database import Database

PRINTABLE = r"^[^\x00-\x1f]{1,200}$"


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


def _having(*roles: str) -> Callable[[Request], Awaitable[Caller]]:
    async def check(request: Request) -> Caller:
        caller: Caller = request.state.caller
        if caller.role not in (*roles, "admin"):
            raise HTTPException(403, f"This needs a token with the role {' or '.join([*roles, 'admin'])}.")
        return caller

    return check


async def _check_form(request: Request) -> None:
    """A form must repeat its browser's cookie, which no other site can read."""
    if request.method == "POST":
        given, expected = str((await request.form()).get("csrf")), request.cookies.get(CSRF)
        if not expected or not secrets.compare_digest(given.encode(), expected.encode()):
            raise HTTPException(403, "The form has expired. Go back, reload the page and try again.")


INGEST, REVIEW, ADMIN, FORM = (
    Depends(_having("ingest")),
    Depends(_having("review")),
    Depends(_having()),
    Depends(_check_form),
)
Store = Annotated[Database, Depends(_database)]
Configured = Annotated[Settings, Depends(_settings)]
Reviewer = Annotated[Caller, REVIEW]
Admin = Annotated[Caller, ADMIN]
Named = Annotated[str, Path(pattern=NAME)]
RunId = Annotated[str, Path(pattern=PRINTABLE)]
Printable = Annotated[str, Field(pattern=PRINTABLE)]
