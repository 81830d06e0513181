"""OTLP traces, from the real OpenTelemetry SDK and as JSON."""

import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ragvet.store.database import Database
from ragvet.store.traffic import load_interactions, read_traffic

pytestmark = pytest.mark.usefixtures("no_models")
KIND = "openinference.span.kind"


def stored(url):
    with Database(url) as database:
        rows = read_traffic(database)
        return rows, list(load_interactions(database, rows["seq"].to_list()).values())


def documents(prefix, numbers):
    fields = {"id": lambda n: n, "content": lambda n: f"Passage {n}."}
    return {
        f"{prefix}.{at}.document.{name}": value(n) for at, n in enumerate(numbers) for name, value in fields.items()
    }


def record_trace():
    memory, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(memory))
    span = provider.get_tracer("app").start_as_current_span
    asked = {
        "input.value": json.dumps({"question": "환불은 언제? ann@example.com"}),
        "input.mime_type": "application/json",
    }
    tagged = {"user.id": "ann", "metadata": json.dumps({"experiment": "e", "variant": "candidate"})}
    turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Passages… 환불은 언제?")]
    messages = {
        f"llm.input_messages.{n}.message.{name}": value
        for n, turn in enumerate(turns)
        for name, value in zip(("role", "content"), turn, strict=True)
    }
    with span("POST /chat"), span("chain", attributes={KIND: "CHAIN", **asked, **tagged}):
        with span(
            "search",
            attributes={KIND: "RETRIEVER", "input.value": "환불", **documents("retrieval.documents", range(12))},
        ):
            pass
        with span(
            "write",
            attributes={
                KIND: "LLM",
                "llm.model_name": "m",
                "llm.output_messages.0.message.content": "5일.",
                **messages,
            },
        ):
            pass
    return memory.get_finished_spans()


def test_spans_become_one_interaction_in_any_order(database_url, serve):
    server = serve()
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", compression=Compression.Gzip)
    first, second = record_trace(), record_trace()
    for batch in (first, *([span] for span in reversed(second)), second):
        assert exporter.export(batch) == SpanExportResult.SUCCESS
    rows, cases = stored(database_url)
    assert [case.id for case in cases] == [f"{trace[0].context.trace_id:032x}" for trace in (first, second)]
    assert rows.select("experiment", "variant", "error").unique().rows() == [("e", "candidate", False)]
    for case in cases:
        assert case.question.startswith("환불은 언제? [email ")
        assert (case.answer, case.model, case.rewritten_query) == ("5일.", "m", "환불")
        assert [(p.id, p.text) for p in case.contexts] == [(str(n), f"Passage {n}.") for n in range(12)]
        assert [turn.content for turn in case.history] == ["Hi", "Hello"]

    server.call("/v1/experiments", {"name": "e"})
    server.call("/v1/feedback", [{"interaction_id": cases[0].id, "thumbs": "down"}])
    result = server.call("/v1/experiments/e")
    assert result["variants"]["candidate"]["users"] == 1
    assert result["metrics"]["negative_feedback"]["variants"]["candidate"]["value"] == 0.5
    assert server.call("/v1/forget", {"user_id": "ann"})["interactions"] == 2


def test_json_has_hex_ids_and_errors_follow_the_protocol(serve):
    def span(number, kind, attributes, **more):
        pairs = [{"key": key, "value": {"stringValue": value}} for key, value in ({KIND: kind} | attributes).items()]
        times = {"startTimeUnixNano": str(18 * 10**17 + number), "endTimeUnixNano": 18 * 10**17 + 10**9}
        return {"traceId": "AB" * 16, "spanId": f"{number:016x}", "attributes": pairs, "novel": 1, **times} | more

    child = {"parentSpanId": f"{1:016x}"}
    spans = [
        span(
            1, "CHAIN", {"input.value": "Why?", "output.value": "__REDACTED__"}, status={"code": 2, "message": "boom"}
        ),
        span(2, "RETRIEVER", {"retrieval.documents.0.document.content": "One."}, **child),
        span(3, "RERANKER", {"reranker.output_documents.0.document.content": "Two."}, **child),
        span(4, "LLM", {}, traceId="00"),
    ]
    server = serve()
    reply = server.call("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert reply["partialSuccess"]["rejectedSpans"] == "1"
    [case] = stored("sqlite:///.ragvet/ragvet.db")[1]
    assert (case.id, case.answer, case.error, case.texts) == ("ab" * 16, None, "boom", ("Two.",))

    assert server.call("/v1/traces", {}) == {}
    assert "not an OTLP" in server.call("/v1/traces", {"resourceSpans": 1}, 400)["message"]
    broken = server.post("/v1/traces", content=b"\xff\xff", headers={"Content-Type": "application/x-protobuf"})
    assert (broken.status_code, "not an OTLP" in Status.FromString(broken.content).message) == (400, True)
    assert server.post("/v1/traces", content=b"x", headers={"Content-Type": "text/plain"}).status_code == 415
