"""Putting the server together, and running it."""

import logging
import socket
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

import uvicorn
from anyio import CapacityLimiter
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException

from ragvet.errors import InputError, RagvetError
from ragvet.report.html.environment import STATIC
from ragvet.server import experiment_api, release_api, traffic_api
from ragvet.server.failures import failure
from ragvet.server.guard import LOOPBACK, Guard
from ragvet.server.jobs import Jobs
from ragvet.server.metrics import exposition
from ragvet.server.pages import online, review, runs, sessions
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.tokens import list_tokens


def create_app(database: Database, settings: Settings) -> FastAPI:
    jobs = Jobs(database, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Two, so that one batch is read while another is written.
        app.state.ingest_turns = CapacityLimiter(2)
        jobs.start()
        threading.Thread(target=import_module, args=["scipy.optimize"]).start()  # Else the first comparison waits.
        yield
        jobs.stop()

    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(title="ragvet", version=version("ragvet"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.database, app.state.settings = database, settings
    app.add_middleware(Guard, database=database)
    for kind in (RagvetError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, failure)

    @app.get("/healthz")
    async def liveness() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        return Response(exposition(database, settings), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    for module in (traffic_api, experiment_api, release_api):
        app.include_router(module.router)
    for module in (sessions, runs, review, online):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def serve(settings: Settings, host: str, port: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # A thread that is reading a batch otherwise keeps an assignment waiting 5 ms at each of its turns.
    sys.setswitchinterval(0.0005)
    with Database(settings.db, durable=True) as database:
        if host not in LOOPBACK and not list_tokens(database):
            raise InputError(f"Serving on {host} needs a token. Make one with: ragvet token create NAME --role admin")
        app = create_app(database, settings)
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
            )
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shown = f"[{host}]" if ":" in host else host
        print(
            f"ragvet is at http://{shown}:{listener.getsockname()[1]} and stores in {database}",
            file=sys.stderr,
            flush=True,
        )
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=10)
        uvicorn.Server(config).run([listener])
