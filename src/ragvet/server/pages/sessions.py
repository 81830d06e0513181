"""Signing in with a token, and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from ragvet.cases.times import DAY
from ragvet.server.context import FORM, Store
from ragvet.server.guard import SESSION
from ragvet.server.rendering import go_to, render, set_cookie
from ragvet.store.tokens import hash_of, list_tokens, session_of

router = APIRouter(dependencies=[FORM])
_SESSION_SECONDS = 30 * DAY


@router.get("/sign-in")
def sign_in_form(request: Request) -> Response:
    return render(request, "sign_in.html", refused=False)


@router.post("/sign-in")
def sign_in(request: Request, database: Store, token: Annotated[str, Form()] = "", next: str = "/") -> Response:
    token = token.strip()
    if not any(
        one.hash == hash_of(token) and not one.revoked and one.role != "ingest" for one in list_tokens(database)
    ):
        return render(request, "sign_in.html", 401, refused=True)
    # Only a path on this server: "//host" and "/\host" lead elsewhere.
    response = go_to(next if re.fullmatch(r"/(\w[^\\\s]*)?", next) else "/")
    set_cookie(request, response, SESSION, session_of(token), _SESSION_SECONDS)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(SESSION)
    return response
