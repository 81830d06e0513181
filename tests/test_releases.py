"""Releases from end to end: real servers, stores and receivers, and a mock judge that can be taken down."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import polars as pl
import pytest
from mock_llm import error
from served import BAD, GOOD, eventually, rate
from standardwebhooks import Webhook

import ragvet

SECRET = "whsec_" + "c2VjcmV0" * 4
QUICK = """
[release]
stages = [
    { share = 0.05, users = 30, hours = 0 },
    { share = 0.25, users = 200, hours = 0 },
    { share = 0.5, users = 100, hours = 0 },
]
[service]
window_seconds = 3
"""
EQUAL, WORSE, BETTER = ({"control": 0.7, "candidate": share} for share in (0.7, 0.2, 0.9))
START = {"name": "r", "baseline": "old", "candidate": "new"}


@pytest.fixture
def receiver():
    """Its `statuses` are used up in turn, and then it answers 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.statuses.pop(0) if server.statuses and self.path == "/hook" else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.statuses, url = [], [], f"http://127.0.0.1:{server.server_port}"
    server.env = {
        "RAGVET_WEBHOOK_URL": f"{url}/hook",
        "RAGVET_WEBHOOK_SECRET": SECRET,
        "RAGVET_SLACK_URL": f"{url}/slack",
    }
    server.alerts = lambda: [
        Webhook(SECRET).verify(body, headers) for path, headers, body in server.posts if path == "/hook"
    ]
    server.kinds = lambda: [alert["type"] for alert in server.alerts()]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def runs(llm, cli, jsonl):
    """Makes the runs `old` and `new`, on one eval set. `down` takes the judge away before the second."""
    llm.configure(QUICK)
    tests = [
        {"id": n, "question": f"When does shop {n} open?", "must_pass": n == 99, "tags": ["core"] * (n > 80)}
        for n in range(100)
    ]
    cli("dataset", "add", "shops", jsonl(tests))

    def make(broken=(), down=False):
        ragvet.evaluate("shops", name="old", target=lambda question: GOOD)
        if down:
            llm.fault = lambda request: error(401)

        def reply(question):
            case = BAD if int(question.split()[3]) in broken else GOOD
            return case | {"answer": case["answer"] + " Happy to help!"}

        try:
            ragvet.evaluate("shops", name="new", target=reply)
        except ragvet.JudgeDownError:
            assert down

    return make


def reaches(server, state, share, seconds=30):
    return eventually(
        lambda: (found := server.call("/v1/releases/r"))["state"] == state and found["share"] == share and found,
        seconds,
    )


def events(server):
    return [step["event"] for step in server.call("/v1/releases/r/history")]


def assigned(server):
    return {server.call("/v1/assign", {"experiment": "r", "user_id": user})["variant"] for user in range(120)}


def test_a_good_release_ships_through_a_crash_and_two_servers_take_no_step_twice(database_url, runs, serve, cli):
    runs()
    first, second = serve(), serve()
    started = first.call("/v1/releases", START)
    assert (started["state"], started["share"], started["gate"]) == ("canary", 0.05, "pass")
    assert 2000 < started["forecast"]["users"] < 5000
    assert second.call("/v1/releases", START)["started"] == started["started"]
    assert (
        "needs 30 users whose satisfaction is known, and has 0"
        in cli("release", "wait", "r", "--timeout", 0, code=3).out
    )

    rate(first, "r", range(1200), EQUAL)
    reaches(second, "canary", 0.25)
    first.kill()
    Path("ragvet.toml").write_text(Path("ragvet.toml").read_text().replace("users = 200", "users = 9999"))
    first = serve()
    rate(second, "r", range(1200, 2300), EQUAL)
    reaches(first, "canary", 0.5)
    rate(first, "r", range(2300, 2700), EQUAL)
    assert cli("release", "status", "r", "--json").json["waiting"] == [
        "satisfaction is not yet proven no worse by 5 points."
    ]
    rate(first, "r", range(2700, 5000), EQUAL)
    assert (
        second.call("/v1/releases/r?wait=30")["state"]
        == cli("release", "wait", "r", "--json").json["state"]
        == "released"
    )
    assert events(first) == ["started", "advanced", "advanced", "released"]
    assert assigned(second) == {"candidate"}
    cli("release", "halt", "r", "--reason", "A customer found a leak.")
    assert (assigned(first), events(first)[-1]) == ({"control"}, "rolled back")


def test_harm_halts_alerts_and_sends_the_failures_to_the_eval_set(database_url, runs, serve, receiver, cli):
    runs()
    receiver.statuses = [500]
    server = serve(**receiver.env)
    server.call("/v1/releases", START)
    rate(server, "r", range(1500), WORSE)
    status = reaches(server, "halted", 0, seconds=5)
    assert assigned(server) == {"control"}
    assert status["reasons"][0].startswith("satisfaction is worse by")

    eventually(lambda: receiver.kinds() == ["release.halted"] * 2)
    assert len({headers["webhook-id"] for path, headers, _ in receiver.posts if path == "/hook"}) == 1
    assert receiver.alerts()[0]["data"]["reasons"] == status["reasons"]
    assert "The eval set is stale" in cli("show", "old").out
    assert cli(*status["next_command"].split()[1:], "--json").json["added"] == 20
    assert (
        "halted, so 'promote' does not apply"
        in server.call("/v1/releases/r/promote", {"reason": "Why not"}, 409)["detail"]
    )

    resumed = server.call("/v1/releases/r/resume", {"reason": "Fixed <!channel> & tested."})
    assert (resumed["state"], resumed["share"]) == ("canary", 0.05)
    assert server.call("/v1/experiments/r")["variants"]["candidate"]["users"] == 0
    [slack] = eventually(lambda: [json.loads(body) for path, _, body in receiver.posts if path == "/slack"][1:])
    assert slack["text"].endswith("Fixed &lt;!channel&gt; &amp; tested.")
    assert receiver.env["RAGVET_SLACK_URL"] not in json.dumps(cli("alerts", "--json").json) + server.log


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"error": "boom"}, "error is worse"),
        ({"handoff": True}, "handoff is worse"),
        ({"twice": True}, "follow_up is worse"),
        (BAD, "quality is worse"),
        ({"variant": "candidate"}, "The split is broken"),
    ],
)
def test_each_guardrail_halts_by_itself(runs, cli, jsonl, fault, reason):
    runs()
    cli("release", "start", "r", "old", "new")
    rows = []
    for user in range(600):
        variant, harmed = "control" if user % 20 else "candidate", user % (4 if "variant" in fault else 20) == 0
        row = (
            GOOD
            | {"time": time.time(), "user_id": user, "experiment": "r", "variant": variant}
            | (fault if harmed else {})
        )
        rows += [row] * (1 + row.get("twice", 0))
    cli("traffic", "import", jsonl(rows))
    if fault is BAD:
        assert cli("release", "status", "r", "--json").json["state"] == "canary"
        cli("traffic", "judge", "-n", 600)
    assert cli("release", "wait", "r", "--timeout", 0, "--json", code=1).json["reasons"][0].startswith(reason)
    screen = cli("release", "status", "r").out
    if fault is BAD:
        assert (
            "read 30 of the candidate's answers, and finds a fault in 30.\nMost often: unfaithful/unsupported" in screen
        )
        assert "opens at 11" in cli(*screen.splitlines()[-1].partition("ragvet ")[2].split()).out
    else:
        assert "ragvet traffic judge" in screen


def test_ordinary_oddities_neither_break_the_split_nor_hide_harm(runs, cli, jsonl):
    """Users come before the release and before its candidate is up, and a monitor asks all day."""

    def log(users, variant=lambda user: "control", **more):
        rows = [
            {"id": n, "user_id": n, "question": "Why?", "experiment": "r", "variant": variant(n)} | more for n in users
        ]
        cli("traffic", "import", jsonl(rows))
        return cli("release", "status", "r", "--json", code=0 if more or users[0] else 2)

    runs()
    log(range(400))
    cli("release", "start", "r", "old", "new")
    log(range(400, 800))
    log(range(800, 1400), lambda user: "control" if user % 20 else "candidate")
    assert log(range(2000, 5000), user_id="monitor", handoff=True).json["state"] == "canary"
    assert (
        log(range(5000, 5015), lambda user: "candidate", handoff=True).json["reasons"][0].startswith("handoff is worse")
    )


def test_a_run_that_is_finished_by_hand_decides_without_a_server(runs, llm, cli):
    runs(range(30), down=True)
    cli("release", "start", "r", "old", "new")
    llm.fault = lambda request: None
    runs(range(30))
    assert cli("release", "status", "r", "--json").json["reasons"][0] == "The backfill failed the gate."


def test_a_trial_is_released_only_if_it_is_better(runs, serve, cli):
    runs(broken=range(30))
    assert cli("release", "start", "r", "old", "new", "--json", code=1).json["state"] == "blocked"
    assert "ragvet release trial r --reason" in cli("release", "status", "r").out
    assert "The release 'r' rests on this run" in cli("delete", "old", code=2).err
    server = serve()
    assert assigned(server) == {"control"}
    cli("release", "trial", "r", "--reason", "The eval set is out of date.")
    for users, share in ((range(1200), 0.25), (range(1200, 2300), 0.5), (range(2300, 6000), 0.5)):
        rate(server, "r", users, EQUAL)
        reaches(server, "canary", share)
    assert cli("release", "status", "r", "--json").json["waiting"] == ["satisfaction is not yet proven better."]
    rate(server, "r", range(6000, 9000), BETTER)
    assert "Online wins" in reaches(server, "released", 1)["reasons"][0]


def test_no_trial_follows_a_failed_must_pass_case(runs, cli):
    runs(broken=[99])
    assert "trial" not in cli("release", "start", "r", "old", "new", code=1).out
    assert "must-pass case failed" in cli("release", "trial", "r", "--reason", "Please.", code=2).err


def review(cli, failing=(), code=0):
    cli("release", "review", "r", "--out", "review.xlsx")
    sheet = pl.read_excel("review.xlsx")
    assert {str(n) for n in range(81, 100)} < set(sheet["id"])
    assert len(sheet) == 30
    sheet.with_columns(
        faithful=pl.when(pl.col("id").is_in(failing)).then(pl.lit("no")).otherwise(pl.lit("yes"))
    ).write_excel("review.xlsx")
    return cli("release", "review", "r", "--add", "review.xlsx", "--json", code=code).json


@pytest.mark.parametrize(("broken", "ending"), [((), ("canary", 0.5)), (range(30), ("halted", 0))])
def test_an_outage_degrades_caps_and_is_backfilled(runs, llm, cli, serve, receiver, broken, ending):
    runs(broken, down=True)
    assert cli("release", "start", "r", "old", "new", "--json").json["state"] == "degraded"
    assert review(cli, ["81", "82", "83"])["share"] == 0.05
    server = serve(**receiver.env)
    rate(server, "r", range(1200), EQUAL)
    reaches(server, "canary", 0.25)
    rate(server, "r", range(1200, 2300), EQUAL)
    capped = ["The share rises no further until the offline gate has a verdict."]
    assert cli("release", "status", "r", "--json").json["waiting"] == capped
    eventually(lambda: "evaluator.breach" in receiver.kinds())
    assert "ragvet_judge_availability 0.0" in server.get("/metrics").text

    llm.fault = lambda request: None
    reaches(server, *ending)
    assert ragvet.load_run("new").summary.judge_failed == 0


@pytest.mark.parametrize("failing", [["99"], ["81", "82", "83", "84"]])
def test_a_review_can_reject(runs, cli, failing):
    runs(down=True)
    cli("release", "start", "r", "old", "new")
    assert review(cli, failing, code=1)["state"] == "blocked"


def test_a_judge_that_fails_mid_canary_caps_the_share_and_users_still_guard(runs, llm, serve):
    runs()
    llm.fault = lambda request: error(401)
    server = serve()
    server.call("/v1/releases", START)
    eventually(lambda: server.call("/v1/status")["breaches"])
    rate(server, "r", range(1200), EQUAL)
    reaches(server, "canary", 0.25)
    rate(server, "r", range(1200, 2300), EQUAL)
    eventually(
        lambda: server.call("/v1/releases/r")["waiting"] == ["The share rises no further until the judge is back."]
    )
    rate(server, "r", range(2300, 3500), WORSE)
    reaches(server, "halted", 0)


def test_silence_alerts_then_halts(runs, cli, monkeypatch):
    runs()
    cli("release", "start", "r", "old", "new")
    now = time.time()
    for days, state in ((1, "canary"), (7.1, "canary"), (13, "canary"), (14.1, "halted")):
        monkeypatch.setattr("time.time", lambda days=days: now + days * 86_400)
        assert cli("release", "status", "r", "--json").json["state"] == state
    assert [alert["type"] for alert in cli("alerts", "--json").json] == [
        "release.halted",
        "release.overdue",
        "release.silent",
    ]


def test_a_fall_outside_any_release_and_old_labels_raise_alerts(runs, cli, jsonl, serve, receiver, monkeypatch):
    runs()
    now = time.time()
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: now - 40 * 86_400)
        ragvet.add_labels("old", [{"id": 1, "faithful": True}])
    rows = [
        {
            "id": n,
            "question": "Why?",
            "time": now - (60 if n < 200 else 2 * 86_400),
            "handoff": n % (2 if n < 200 else 20) == 0,
        }
        | {"thumbs": n % 3 > 0}
        for n in range(1000)
    ]
    cli("traffic", "import", jsonl(rows))
    serve(**receiver.env)
    eventually(lambda: len(receiver.kinds()) == 2)
    assert {(a["type"], a["data"].get("metric")) for a in receiver.alerts()} == {
        ("traffic.anomaly", "handoff"),
        ("labels.stale", None),
    }


def test_a_receiver_that_is_gone_is_not_called_again(cli, receiver, monkeypatch):
    receiver.statuses = [410]
    monkeypatch.setenv("RAGVET_WEBHOOK_URL", receiver.env["RAGVET_WEBHOOK_URL"])
    assert "RAGVET_WEBHOOK_SECRET" in cli("alerts", "--test", code=2).err
    monkeypatch.setenv("RAGVET_WEBHOOK_SECRET", SECRET)
    cli("alerts", "--test")
    assert [alert["delivery"]["webhook"] for alert in cli("alerts", "--test", "--json").json] == [
        "not sent",
        "answered 410",
    ]
    assert receiver.kinds() == ["test"]


def test_the_example_plays_all_three_stories(examples):
    printed = subprocess.run(
        [sys.executable, examples / "release.py"], capture_output=True, text=True, check=True
    ).stdout
    stories = [[line.split()[0] for line in story.splitlines()[1:]] for story in printed.split("\n\n")[1:]]
    assert [story[-1] for story in stories] == ["released", "overruled", "released"]
    assert stories[2][:4] == ["degraded", "accepted", "advanced", "backfilled"]
    assert printed.count("simulated") >= 4
