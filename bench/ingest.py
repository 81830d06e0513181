"""Ingest beside Arize Phoenix under one OTLP load, assignment meanwhile, and what the client costs its caller.

python bench/ingest.py [--phoenix PATH_TO_PHOENIX]

A span counts once it is stored. Set RAGVET_DB to an empty PostgreSQL database to measure that.
"""

import argparse
import os
import random
import socket
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, suppress
from pathlib import Path

import httpx
import numpy as np
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from servers import Server, eventually

from ragvet.client import Client

chance = random.Random(0)
WORDS = ["".join(chance.choices("abcdefghiklmnoprstuw", k=6)) for _ in range(5000)]
TRACES_A_BATCH, SPANS_A_TRACE = 170, 3  # The SDK's batches hold 512 spans.


def text(words):
    return " ".join(chance.choices(WORDS, k=words)) + f" {chance.randrange(100)}."


def exchange():
    return {
        "user_id": f"u{chance.randrange(10**5)}",
        "question": text(10),
        "contexts": [text(80) for _ in range(5)],
        "answer": text(40),
    }


def batch():
    request, now = ExportTraceServiceRequest(), time.time_ns()
    spans = request.resource_spans.add().scope_spans.add().spans
    for case in (exchange() for _ in range(TRACES_A_BATCH)):
        trace, root = chance.randbytes(16), chance.randbytes(8)
        both = {"input.value": case["question"], "output.value": case["answer"]}
        documents = {f"retrieval.documents.{n}.document.content": passage for n, passage in enumerate(case["contexts"])}
        steps = {
            "RETRIEVER": {"input.value": case["question"], **documents},
            "LLM": both,
            "CHAIN": both | {"user.id": case["user_id"]},
        }
        for kind, attributes in steps.items():
            ids = {"span_id": root} if kind == "CHAIN" else {"span_id": chance.randbytes(8), "parent_span_id": root}
            span = spans.add(trace_id=trace, name=kind, start_time_unix_nano=now, end_time_unix_nano=now + 10**9, **ids)
            for key, value in ({"openinference.span.kind": kind} | attributes).items():
                span.attributes.add(key=key).value.string_value = value
    return request.SerializeToString()


def send(url, bodies):
    def post(body):
        headers = {"Content-Type": "application/x-protobuf"}
        while (
            httpx.post(f"{url}/v1/traces", content=body, headers=headers, timeout=300, verify=False).status_code != 200
        ):
            time.sleep(0.2)

    with ThreadPoolExecutor(2) as senders:
        list(senders.map(post, bodies))


def phoenix(program, bodies):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {
        "PHOENIX_WORKING_DIR": str(Path.cwd()),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": "0",
    }
    env |= {"PHOENIX_TELEMETRY_ENABLED": "false", "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false"}

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/healthz").is_success

    def stored():
        with closing(sqlite3.connect("phoenix.db")) as database:
            return database.execute("SELECT count(*) FROM spans").fetchone()[0]

    with subprocess.Popen(
        [program, "serve"], env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            eventually(is_up, 180)
            send(f"http://127.0.0.1:{port}", [batch()])
            eventually(lambda: stored() == TRACES_A_BATCH * SPANS_A_TRACE, 180)
            start = time.perf_counter()
            send(f"http://127.0.0.1:{port}", bodies)
            eventually(lambda: stored() == (len(bodies) + 1) * TRACES_A_BATCH * SPANS_A_TRACE, 900)
            return time.perf_counter() - start
        finally:
            process.kill()


def assignment(server, title, going_on):
    waits = []
    while going_on() or len(waits) < 50:
        start = time.perf_counter()
        server.call("/v1/assign", {"experiment": "e", "user_id": len(waits)})
        waits.append(1000 * (time.perf_counter() - start))
        time.sleep(0.02)
    print(
        f"/v1/assign {title}: median {np.median(waits):.1f} ms, 99% within {np.percentile(waits, 99):.0f} ms",
        flush=True,
    )


def client_cost(server):
    cases = [exchange() for _ in range(5000)]
    with Client(server.url) as client:
        client.ready()
        for name, call in (
            ("assign", lambda case: client.assign("e", case["user_id"])),
            ("log", lambda case: client.log(**case)),
        ):
            start = time.perf_counter()
            for case in cases:
                call(case)
            print(f"client.{name}: {1e6 * (time.perf_counter() - start) / len(cases):.0f} microseconds")
        assert client.flush(60)
        assert not client.dropped


def main(options):
    bodies = [batch() for _ in range(40)]
    spans = len(bodies) * TRACES_A_BATCH * SPANS_A_TRACE
    Path("ragvet.toml").write_text("[live]\nper_hour = 0")
    with Server() as server:
        server.call("/v1/experiments", {"name": "e"})
        assignment(server, "when idle", lambda: False)
        send(server.url, [batch()])
        start = time.perf_counter()
        send(server.url, bodies)
        ours = time.perf_counter() - start
        print(f"ragvet: {spans / ours:,.0f} spans a second")
        lists = [[exchange() | {"id": f"{m}-{n}"} for n in range(500)] for m in range(20)]
        start = time.perf_counter()
        for events in lists:
            server.call("/v1/interactions", events)
        print(f"ragvet: {10_000 / (time.perf_counter() - start):,.0f} interactions a second as JSON, from one sender")
        client_cost(server)
    Path("ragvet.toml").unlink()
    with Server() as server, ThreadPoolExecutor() as sender:
        more = [batch() for _ in range(80)]
        time.sleep(10)  # The local judge loads its models.
        sending = sender.submit(send, server.url, more)
        assignment(server, "during ingest and local judging", lambda: not sending.done())
    if options.phoenix:
        theirs = phoenix(options.phoenix, bodies)
        print(f"Phoenix: {spans / theirs:,.0f} spans a second. ragvet stores {theirs / ours:.1f}x as many (target 5).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--phoenix")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(parser.parse_args())
