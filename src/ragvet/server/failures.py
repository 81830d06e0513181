"""An error as the reply that its caller can read: JSON, an OTLP status, or a page."""

import logging

from fastapi.exceptions import RequestValidationError
from google.rpc.status_pb2 import Status
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ragvet.errors import ConflictError, InputError, NotFoundError
from ragvet.server.rendering import render

PROTOBUF = "application/x-protobuf"


def failure(request: Request, error: Exception) -> Response:
    # OTLP exporters send a batch again after a 503, and drop it after a 500.
    status, message, headers = (
        503,
        "The store or the judge cannot be reached. The server's log says why.",
        {"Retry-After": "5"},
    )
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message, headers = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}", {}
    elif isinstance(error, InputError):
        status = 404 if isinstance(error, NotFoundError) else 409 if isinstance(error, ConflictError) else 422
        message, headers = str(error), {}
    else:
        logging.getLogger("ragvet").error("%s", error)
    message, path = message.encode(errors="replace").decode(), request.scope["path"]

    if path == "/v1/traces":
        status = 400 if status == 422 else status
        if request.headers.get("content-type", "").startswith(PROTOBUF):
            return Response(Status(message=message).SerializeToString(), status, headers, PROTOBUF)
        return JSONResponse({"message": message}, status, headers)
    if not path.startswith("/v1/") and "text/html" in request.headers.get("accept", ""):
        return render(request, "error.html", status, message=message)
    return JSONResponse({"detail": message}, status, headers)
