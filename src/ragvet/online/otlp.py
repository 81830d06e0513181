"""Decoding OTLP trace exports, in protobuf or JSON."""

import base64
from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from pydantic_core import from_json

from ragvet.errors import InputError


def decode(body: bytes, *, is_json: bool) -> Iterator[Span]:
    request = ExportTraceServiceRequest()
    try:
        if is_json:
            json_format.ParseDict(_with_base64_ids(from_json(body or b"{}")), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (DecodeError, json_format.ParseError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"The body is not an OTLP trace export: {str(error)[:200]}") from error
    return (span for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans)


def text_of(value: AnyValue) -> str:
    """An attribute as text. Ids may come as integers."""
    return value.string_value or (str(value.int_value) if value.HasField("int_value") else "")


def _with_base64_ids(document: Any) -> Any:
    """OTLP writes ids in hex, where protobuf's own JSON has base64."""
    for resource in document.get("resourceSpans") or ():
        for scope in resource.get("scopeSpans") or ():
            for span in scope.get("spans") or ():
                span.pop("links", None)
                for name in ("traceId", "spanId", "parentSpanId"):
                    span[name] = base64.b64encode(bytes.fromhex(span.get(name) or "")).decode()
    return document
