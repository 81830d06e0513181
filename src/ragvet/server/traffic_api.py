"""The calls that applications make: assignment, and sending traffic."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from pydantic import BaseModel, Field
from pydantic_core import from_json

from ragvet.assignment import Allocation
from ragvet.online.ingest import Ingest
from ragvet.online.privacy import Forgotten, forget_user
from ragvet.server.context import ADMIN, INGEST, Configured, Store
from ragvet.server.failures import PROTOBUF
from ragvet.settings import Name
from ragvet.store.experiments import find_experiment, load_experiments

T = TypeVar("T")
router = APIRouter(prefix="/v1", dependencies=[INGEST])
_MOST_WAITING = 32


class User(BaseModel):
    user_id: Annotated[str, Field(min_length=1, max_length=10_000)] | int


class Asking(User):
    experiment: Name


class Taken(BaseModel):
    """All that were `accepted` are stored. Those that are not `new` had been sent before."""

    accepted: int
    new: int


def _list_of(**fields: str) -> dict[str, Any]:
    """The schema of a body that is read by ragvet's own readers, which take more than this names."""
    properties = {name: {"type": kind} for name, kind in fields.items()}
    schema = {"type": "array", "items": {"type": "object", "properties": properties}}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


@router.post("/assign")
def assign(asking: Asking, database: Store) -> dict[str, str]:
    return {"variant": find_experiment(database, asking.experiment).allocation().variant(str(asking.user_id))}


@router.get("/allocations")
def allocations(database: Store) -> dict[str, Allocation]:
    """What a client needs to assign users by itself."""
    return {name: experiment.allocation() for name, experiment in load_experiments(database).items()}


_TEXTS = dict.fromkeys(("id", "user_id", "question", "answer", "session_id", "experiment", "variant"), "string")


@router.post("/interactions", openapi_extra=_list_of(**_TEXTS, time="number", contexts="array"))
async def interactions(request: Request, database: Store, settings: Configured) -> Taken:
    return await _in_turn(request, partial(_take, Ingest(database, settings).interactions, await request.body()))


@router.post(
    "/feedback",
    openapi_extra=_list_of(
        interaction_id="string", thumbs="string", handoff="boolean", metric="string", value="number"
    ),
)
async def feedback(request: Request, database: Store, settings: Configured) -> Taken:
    return await _in_turn(request, partial(_take, Ingest(database, settings).feedback, await request.body()))


@router.post("/traces")
async def traces(request: Request, database: Store, settings: Configured) -> Response:
    """OTLP over HTTP, with spans in the OpenInference conventions."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip()
    if kind not in (PROTOBUF, "application/json"):
        raise HTTPException(415, f"Send {PROTOBUF} or application/json.")
    take = partial(Ingest(database, settings).traces, await request.body(), is_json=kind != PROTOBUF)
    reply = ExportTraceServiceResponse()
    if rejected := await _in_turn(request, take):
        reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = "A span needs a trace id of 16 bytes and a span id of 8."
    return Response(
        reply.SerializeToString() if kind == PROTOBUF else json_format.MessageToJson(reply), media_type=kind
    )


@router.post("/forget", dependencies=[ADMIN])
def forget(user: User, database: Store) -> Forgotten:
    """Delete one user's data. The id is in the body, so that it reaches no access log."""
    return forget_user(database, str(user.user_id))


def _take(store: Callable[[object], int], body: bytes) -> Taken:
    try:
        events = from_json(body)
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from None
    return Taken(new=store(events), accepted=len(events))


async def _in_turn(request: Request, work: Callable[[], T]) -> T:
    """Batches have threads of their own, so that a flood of them cannot hold up assignment."""
    limiter = request.app.state.ingest_turns
    if limiter.statistics().tasks_waiting >= _MOST_WAITING:
        raise HTTPException(429, "Too many batches are waiting. Send this one again.", {"Retry-After": "1"})
    return await to_thread.run_sync(work, limiter=limiter)
