"""What every request must get past: where it is from, who sent it, and how large it is."""

import getpass
import gzip
import io
import secrets
import zlib
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ragvet.errors import StoreError
from ragvet.server.failures import failure
from ragvet.store.database import Database
from ragvet.store.tokens import hash_of, list_tokens

MAX_BODY = 2**25
SESSION, CSRF = "ragvet_session", "ragvet_csrf"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PUBLIC = ("/healthz", "/sign-in", "/static/app.css", "/static/app.js", "/static/icon.svg")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Caller:
    """While the store has no tokens, whoever is on this machine is an admin, and has no token."""

    name: str
    role: str
    has_token: bool = True


class Guard:
    """Sets `caller` and `csrf` in the request's state, and hands on the body whole and decompressed."""

    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app, self._database = app, database
        self._local = Caller("local", "admin", has_token=False)
        with suppress(KeyError, OSError):  # A container's user may have no name.
            self._local = Caller(getpass.getuser(), "admin", has_token=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        request.state.caller, request.state.csrf = None, request.cookies.get(CSRF) or secrets.token_hex(16)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def receive_again() -> Message:
            return {"type": "http.request", "body": bodies.pop()} if bodies else await receive()

        try:
            _check_origin(request)
            await self._identify(request)
            bodies = [await _read_body(request)]
        except ClientDisconnect:
            return
        except (HTTPException, StoreError) as error:
            await _refusal(request, error)(scope, receive, send_with_headers)
            return
        await self._app(scope, receive_again, send_with_headers)

    async def _identify(self, request: Request) -> None:
        path = request.scope["path"]
        if path in _PUBLIC:
            return
        if not (tokens := await run_in_threadpool(list_tokens, self._database)):
            # A page elsewhere can point its own name at this machine, but cannot make a browser send another name.
            if _hostname(f"//{request.headers.get('host', '')}") not in LOOPBACK:
                raise HTTPException(403, "With no tokens, this server answers only to localhost. See `ragvet token`.")
            request.state.caller = self._local
            return
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        bearer = hash_of(secret.strip()) if scheme.lower() == "bearer" else None
        session = None if path.startswith("/v1/") else hash_of(request.cookies.get(SESSION, ""))
        for token in tokens:
            if not token.revoked and (token.hash == bearer or token.session_hash == session):
                request.state.caller = Caller(token.name, token.role)
                return
        raise HTTPException(401, "Send a valid token, as Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})


def _check_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    if request.method in ("GET", "HEAD") and not origin:
        return
    # Browsers say where a request is from, and nothing on a page can alter that. Other clients say nothing.
    site = request.headers.get("sec-fetch-site")
    same = (
        site == "same-origin" if site else origin is None or origin.partition("://")[2] == request.headers.get("host")
    )
    if not same:
        raise HTTPException(403, "Pages on other sites may not call this server.")


def _hostname(address: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(address).hostname
    return None


async def _read_body(request: Request) -> bytes:
    too_large = HTTPException(413, f"A body may hold {MAX_BODY >> 20} MiB, after decompression. Send smaller batches.")
    if float(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    body = io.BytesIO()
    async for part in request.stream():
        if body.tell() + body.write(part) > MAX_BODY:
            raise too_large
    if (encoding := request.headers.get("content-encoding", "identity").lower()) == "identity":
        return body.getvalue()
    if encoding != "gzip":
        raise HTTPException(415, "The only compression that this server reads is gzip.")
    body.seek(0)
    try:
        plain = await run_in_threadpool(gzip.GzipFile(fileobj=body).read, MAX_BODY + 1)
    except (OSError, EOFError, zlib.error):
        raise HTTPException(400, "The body is not whole gzip data.") from None
    if len(plain) > MAX_BODY:
        raise too_large
    return plain


def _refusal(request: Request, error: Exception) -> Response:
    if getattr(error, "status_code", None) == 401 and "text/html" in request.headers.get("accept", ""):
        wanted = f"{request.scope['path']}?{request.url.query}".rstrip("?") if request.method == "GET" else "/"
        return RedirectResponse(f"/sign-in?next={quote(wanted)}", 303)
    return failure(request, error)
