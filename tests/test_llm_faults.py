"""Servers that fail, throttle or cost money: no score changes, and no work is lost."""

import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from mock_llm import completion, error

import ragvet

CASES = [
    {
        "id": n,
        "question": f"What about item {n}?",
        "contexts": [f"Item {n} is blue. Item {n} is small."],
        "answer": f"Item {n} is blue. Item {n} is {'small' if n % 3 else 'huge'}.",
        "reference": f"Item {n} is small.",
    }
    for n in range(40)
]
PRICE = "{input = 1, output = 10}"


def test_scores_under_429s_500s_and_broken_replies_equal_the_clean_runs(llm, monkeypatch):
    clean = ragvet.evaluate(CASES).cases
    calls, chance = len(llm.kinds()), random.Random(0)

    def flaky(request):
        draw = chance.random()
        if draw < 0.15:
            return error(429, headers={"retry-after-ms": 20}) if draw < 0.1 else error(500)
        if draw < 0.2 and request.kind:
            short = {key: value[:-1] if isinstance(value, list) else value for key, value in request.verdict.items()}
            return completion(short if draw < 0.175 else '{"cut": [')
        return None

    llm.fault = flaky
    monkeypatch.setenv("RAGVET_DB", "sqlite:///other.db")
    assert ragvet.evaluate(CASES).cases.equals(clean)
    assert len(llm.kinds()) > 2.12 * calls


def test_after_kill_9_only_the_calls_in_flight_are_repeated(llm, cli, jsonl, database_url):
    llm.configure(concurrency=4, price=PRICE)
    halfway, release, lock = threading.Event(), threading.Event(), threading.Lock()
    answered, stalled = [], []

    def stall_halfway(request):
        with lock:
            if len(answered) < 80:
                answered.extend([str(request.body)] * bool(request.kind))
                return
            stalled.append(request)
            if len(stalled) == 4:
                halfway.set()
        release.wait(60)

    llm.fault = stall_halfway
    process = subprocess.Popen([sys.executable, "-m", "ragvet", "eval", jsonl(CASES)])
    assert halfway.wait(60)
    process.kill()
    process.wait()
    release.set()
    llm.fault, llm.requests = lambda request: None, []
    assert cli("eval", "cases.jsonl", "--json").json["usage"]["cost"] == pytest.approx(4 * len(CASES) * 0.002)
    assert len(llm.kinds()) == 4 * len(CASES) - 80
    assert not {str(request.body) for request in llm.requests} & set(answered)


def test_retry_after_is_honoured(llm):
    times = []

    def busy_once(request):
        if request.kind == "sources":
            times.append(time.monotonic())
            return error(429, headers={"Retry-After": 1}) if len(times) == 1 else None
        return None

    llm.fault = busy_once
    assert ragvet.evaluate(CASES[:1]).summary.judge_failed == 0
    assert times[1] - times[0] >= 1


def test_concurrency_falls_to_what_the_server_allows(llm):
    slots, refused = threading.Semaphore(3), []

    def three_at_a_time(request):
        if not slots.acquire(blocking=False):
            refused.append(request)
            return error(429, headers={"retry-after-ms": 50})
        time.sleep(0.02)
        slots.release()
        return None

    llm.fault = three_at_a_time
    assert ragvet.evaluate(CASES).summary.judge_failed == 0
    assert 0 < len(refused) < 4 * len(CASES)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(401, "Incorrect API key provided: sk-very-secret"), "Check the key in MOCK_KEY"),
        (error(429, "Out of funds", code="insufficient_quota"), "quota is used up"),
        (error(404, "No such model"), "model's name"),
        ((400, [{"error": {"message": "API key not valid"}}]), "API key not valid"),
        (error(503), "server is up"),
        (error(429, headers={"Retry-After": 3600}), "wait of 3600 s"),
        (error(307, headers={"Location": "/elsewhere"}), "redirects"),
    ],
)
def test_a_judge_that_cannot_work_stops_the_run_and_keeps_the_key_secret(llm, cli, jsonl, monkeypatch, reply, cause):
    monkeypatch.setenv("MOCK_KEY", "sk-very-secret")
    llm.configure(api_key_env='"MOCK_KEY"')
    llm.fault = lambda request: reply
    outcome = cli("eval", jsonl(CASES), "--json", code=4)
    assert cause in outcome.err
    assert len(llm.requests) <= 3 * 64 + 1  # Three tries of each call in flight, and one probe.
    assert outcome.json["generation"]["faithfulness"]["unscored"] == {"judge_failed": len(CASES)}
    stored = b"".join(path.read_bytes() for path in Path(".ragvet").iterdir())
    assert b"very-secret" not in stored + (outcome.out + outcome.err).encode()


def test_a_dead_endpoint_raises_with_the_run_so_far(llm):
    llm.shutdown()
    llm.server_close()
    with pytest.raises(ragvet.JudgeDownError, match="cannot be reached") as raised:
        ragvet.evaluate([case | {"evidence": case["reference"]} for case in CASES])
    assert raised.value.run.summary.retrieval["mrr"].value == 1


@pytest.mark.parametrize("trouble", ["hang", "filter", "runaway"])
def test_one_bad_case_affects_only_itself(llm, cli, jsonl, trouble):
    def fault(request):
        if request.kind == "grounding" and "item 7?" in request.data["question"]:
            replies = {"filter": error(403, "Filtered"), "runaway": completion("", "length")}
            return replies.get(trouble) or time.sleep(3)
        if request.body.get("max_tokens", 0) > 16_384:
            return error(400, "The limit is too large")
        return None

    llm.configure(timeout=1)
    llm.fault = fault
    found = cli("eval", jsonl([*CASES, CASES[0] | {"id": "empty", "answer": ""}]), "--json").json
    assert found["generation"]["faithfulness"]["unscored"] == {"judge_failed": 1, "not_applicable": 1}
    assert cli("runs", "--json").json[0]["status"] == "incomplete"


def test_a_dry_run_estimates_without_calling_and_knows_what_is_stored(llm, cli, jsonl):
    llm.configure(price=PRICE)
    estimate = cli("eval", jsonl(CASES), "--dry-run", "--json").json
    assert (estimate["calls"], llm.requests, cli("runs", "--json").json) == (4 * len(CASES), [], [])
    assert estimate["cost"] == pytest.approx((estimate["prompt_tokens"] + 10 * estimate["completion_tokens"]) / 1e6)
    assert cli("eval", "cases.jsonl", "--json").json["usage"]["cost"] == pytest.approx(4 * len(CASES) * 0.002)
    sent = sum(len(message["content"]) for r in llm.requests if r.kind for message in r.body["messages"])
    assert sent / 5 < estimate["prompt_tokens"] < sent / 2
    assert cli("eval", "cases.jsonl", "--dry-run", "--json").json["calls"] == 0


def test_a_budget_stops_cleanly_and_the_same_command_goes_on(llm, cli, jsonl):
    assert "needs the price" in cli("eval", jsonl(CASES), "--budget", 0.1, code=2).err
    llm.configure(price=PRICE)
    stopped = cli("eval", "cases.jsonl", "--budget", 0.1, "--json", code=4)
    assert "budget" in stopped.err
    assert 0.07 < stopped.json["usage"]["cost"] <= 0.1
    assert stopped.json["generation"]["faithfulness"]["scored"] > 0
    assert cli("eval", "cases.jsonl", "--json").json["judge_failed"] == 0
    assert len(llm.kinds()) == 4 * len(CASES)
