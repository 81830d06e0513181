"""The client, against a real server that comes and goes."""

import socket
import subprocess
import sys

import numpy as np
import pytest
from served import eventually

from ragvet.client import Client

pytestmark = pytest.mark.usefixtures("no_models")


def test_it_assigns_as_the_server_does_and_a_bad_event_takes_no_other_with_it(serve, caplog):
    server = serve()
    server.call("/v1/experiments", {"name": "e"})
    with Client(server.url) as client:
        assert client.ready()
        assert (client.assign("typo", 1), "no experiment or release 'typo'" in caplog.text) == ("control", True)
        users = [*range(30), "김민수"]
        variants = [client.assign("e", user) for user in users]
        assert variants == [server.call("/v1/assign", {"experiment": "e", "user_id": u})["variant"] for u in users]
        assert set(variants) == {"control", "candidate"}
        for user in users:
            client.feedback(
                client.log(user_id=user, question="Why?", experiment="e", latency_ms=np.float32(5)), thumbs="up"
            )
            if user == 10:
                client.log(question="Whose?")
                client.log(user_id=1, question="Why?", loop=(loop := []).append(loop) or loop)
        assert client.flush()
        assert client.dropped == 2
    result = server.call("/v1/experiments/e")
    assert {name: v["users"] for name, v in result["variants"].items()} == {v: variants.count(v) for v in variants}
    assert result["metrics"]["satisfaction"]["variants"]["candidate"]["value"] == 1


def test_through_an_outage_it_serves_the_released_variant_and_holds_what_it_can(serve, monkeypatch):
    monkeypatch.setattr("ragvet.client._TRUSTED_SECONDS", 3)
    server = serve()
    for name in ("won", "going"):
        server.call("/v1/experiments", {"name": name})
    server.call("/v1/experiments/won/stop", {"winner": "candidate"})
    with Client(server.url, buffer=5) as client:
        assert client.ready()
        server.kill()
        eventually(lambda: {client.assign("going", user) for user in range(50)} == {"control"})
        assert client.assign("won", 1) == "candidate"
        for user in range(8):
            client.log(user_id=user, question="Why?", experiment="going", variant="control")
        assert (client.flush(0.2), client.dropped) == (False, 3)
        server = serve("--port", server.port)
        assert client.flush(20)
    assert "ragvet_interactions_total 5.0" in server.get("/metrics").text
    assert server.call("/v1/experiments/going")["variants"]["control"]["users"] == 0


def test_a_server_that_never_answers_holds_nothing_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = Client(f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert client.assign("e", 1, default="old") == "old"
        client.log(user_id=1, question="Why?")
        client.close(0.1)
    assert client.dropped == 1


def test_it_imports_nothing_heavy_survives_a_fork_and_flushes_at_exit(serve):
    server = serve()
    script = f"""
import os, sys
from ragvet.client import Client
assert not {{"numpy", "pydantic", "polars", "aiohttp"}} & set(sys.modules)
client = Client("{server.url}")
client.ready()
if child := os.fork():
    os.waitpid(child, 0)
client.log(user_id=1, question="Why?")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "ragvet_interactions_total 2.0" in server.get("/metrics").text
