"""Taking traffic in over HTTP: what is stored, what is refused, and who may call."""

import gzip
import itertools
import json
import threading
from pathlib import Path

import httpx
import pytest
from served import GOOD, eventually

from ragvet.store.database import Database
from ragvet.store.traffic import read_traffic

pytestmark = pytest.mark.usefixtures("no_models")


def asked(name, user="ann", **more):
    return {"id": name, "user_id": user, "question": "Why?", "experiment": "e", "variant": "control"} | more


def test_events_count_once_in_any_order(database_url, serve):
    server = serve()
    said = [{"interaction_id": "a", "thumbs": "up", "time": 2e9}, {"interaction_id": 7, "handoff": True}]
    assert server.call("/v1/feedback", said) == {"accepted": 2, "new": 2}
    events = [asked("a", question="질문 \0 '; --"), asked(7, "bob"), asked("7", "bob")]
    assert server.call("/v1/interactions", events) == {"accepted": 3, "new": 2}
    assert server.call("/v1/interactions", events)["new"] == server.call("/v1/feedback", said)["new"] == 0
    server.call("/v1/feedback", [{"interaction_id": "a", "thumbs": "down", "time": 2e9 - 1}])
    bought = [{"interaction_id": "a", "metric": "spent", "value": 5, "id": n} for n in (1, 2, 2)]
    server.call("/v1/feedback", bought)
    server.call("/v1/experiments", {"name": "e"})

    def level(metric):
        return server.call("/v1/experiments/e")["metrics"][metric]["variants"]["control"]["value"]

    assert server.call("/v1/experiments/e")["variants"]["control"] == {"users": 2, "interactions": 2, "settings": {}}
    assert [level(name) for name in ("satisfaction", "handoff", "feedback", "spent", "spent_per_user")] == [
        1,
        0.5,
        1,
        10,
        5,
    ]
    server.call("/v1/feedback", [{"interaction_id": "a", "thumbs": "down", "time": 2e9 + 1}])
    assert level("satisfaction") == 0
    assert "ragvet_interactions_total 2.0" in server.get("/metrics").text


def test_bad_input_is_named_and_stores_nothing(serve):
    server = serve()
    for path, body, problem in [
        ("interactions", [asked("a"), {"id": "b", "question": "Why?"}], "Event 2: an interaction needs"),
        ("interactions", [asked("a", time="02/03/2027")], "column 'time'"),
        ("interactions", asked("a"), "JSON list"),
        ("feedback", [{"interaction_id": "a", "thumbs": "sideways"}], "expected up or down"),
        ("feedback", [{"interaction_id": "a", "metric": "spent"}], "a metric and its value"),
        ("feedback", [{"interaction_id": "a", "metric": "error", "value": 1}], "uses the name"),
        ("assign", {"experiment": "e"}, "user_id"),
    ]:
        assert problem in server.call(f"/v1/{path}", body, 422)["detail"]
    assert "no experiment 'e'" in server.call("/v1/assign", {"experiment": "e", "user_id": 1}, 404)["detail"]
    zipped = {"Content-Encoding": "gzip"}
    for content, headers, status in [
        (b"[" * 100_000, {}, 400),
        (b" " * (2**25 + 1), {}, 413),
        (gzip.compress(b" " * 2**27, 1), zipped, 413),
        (gzip.compress(b"[]")[:-4], zipped, 400),
        (b"[]", {"Content-Encoding": "br"}, 415),
    ]:
        assert server.post("/v1/interactions", content=content, headers=headers).status_code == status
    assert "ragvet_interactions_total 0.0" in server.get("/metrics").text
    packed = gzip.compress(json.dumps([asked("a")]).encode())
    assert server.post("/v1/interactions", content=packed, headers=zipped).json()["new"] == 1


def test_a_page_elsewhere_cannot_drive_a_local_server(serve, cli):
    server, body = serve(), {"name": "e"}
    for headers in ({"Origin": "http://elsewhere.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert server.post("/v1/experiments", json=body, headers=headers).status_code == 403
    rebound = {"Host": "elsewhere.test", "Origin": "http://elsewhere.test"}
    assert server.post("/v1/experiments", json=body, headers=rebound).status_code == 403
    assert server.get("/", headers={"Host": "elsewhere.test"}).status_code == 403
    assert server.call("/v1/experiments") == []
    assert server.post("/v1/experiments", json=body, headers={"Origin": server.url}).status_code == 200
    assert "needs a token" in cli("serve", "--host", "0.0.0.0", code=2).err
    assert "--port" in cli("serve", "--port", server.port, code=2).err


def test_tokens_are_hashed_have_roles_and_can_be_revoked(database_url, serve, cli):
    server = serve()
    tokens = {role: cli("token", "create", role, "--role", role).out.strip() for role in ("ingest", "review", "admin")}

    def statuses(token):
        headers = {"Authorization": f"Bearer {token}"}
        return [
            server.post("/v1/interactions", json=[], headers=headers).status_code,
            server.get("/v1/experiments", headers=headers).status_code,
            server.post("/v1/experiments", json={"name": "e"}, headers=headers).status_code,
        ]

    assert [statuses(t) for t in (*tokens.values(), "guess")] == [
        [200, 403, 403],
        [403, 200, 403],
        [200] * 3,
        [401] * 3,
    ]
    assert [server.get(path).status_code for path in ("/healthz", "/metrics", "/")] == [200, 401, 401]
    assert not any(tokens["admin"].encode() in path.read_bytes() for path in Path().glob("store.db*"))
    assert "Revoke it first" in cli("token", "create", "admin", "--role", "admin", code=2).err
    for role in tokens:
        cli("token", "revoke", role)
    assert statuses(tokens["admin"]) == statuses("none") == [401] * 3


def test_kill_9_loses_no_acknowledged_event_and_doubles_none(database_url, serve):
    server, numbers, acknowledged, doubtful = serve(), itertools.count(), [], []

    def load():
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
            while True:
                batch = [asked(f"{number}-{n}", **GOOD) for number in [next(numbers)] for n in range(500)]
                try:
                    client.post("/v1/interactions", json=batch).raise_for_status()
                except httpx.TransportError:
                    return doubtful.append(batch)
                acknowledged.append(batch)

    senders = [threading.Thread(target=load) for _ in range(3)]
    for sender in senders:
        sender.start()
    eventually(lambda: len(acknowledged) > 45, 120)  # Enough that some are packed into a segment.
    server.kill()
    for sender in senders:
        sender.join()
    server = serve()
    assert {server.call("/v1/interactions", batch)["new"] for batch in acknowledged} == {0}
    assert {server.call("/v1/interactions", batch)["new"] for batch in doubtful} <= {0, 500}
    with Database(database_url) as database:
        keys = read_traffic(database)["key"]
    assert len(keys) == keys.n_unique() == 500 * len(acknowledged + doubtful)


def test_no_generated_request_breaks_the_server(serve):
    import schemathesis
    from hypothesis import HealthCheck, Phase, given, settings
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi.checks import content_type_conformance

    server = serve()
    server.call("/v1/experiments", {"name": "0"})
    schema = schemathesis.openapi.from_dict(server.call("/openapi.json"))
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 15
    for operation in operations:
        for mode in schemathesis.GenerationMode:
            if mode.is_negative and not operation.body:
                continue

            @settings(
                max_examples=12,
                derandomize=True,
                deadline=None,
                suppress_health_check=list(HealthCheck),
                phases=[Phase.generate],
            )
            @given(operation.as_strategy(generation_mode=mode))
            def check(case):
                case.call_and_validate(server.url, checks=[not_a_server_error, content_type_conformance])

            check()
