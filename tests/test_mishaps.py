"""Limits, a full disk, a locked or lost database and a failed download: each is said clearly, and corrupts nothing."""

import gzip
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from served import GOOD

import ragvet


def cases(count):
    return [{"id": n, "question": f"Why {n}?", "context_ids": ["a", n], "relevant_ids": [n]} for n in range(count)]


def command(*arguments, env=(), **options):
    return subprocess.run(
        [sys.executable, "-m", "ragvet", *arguments],
        env=os.environ | dict(env),
        capture_output=True,
        text=True,
        **options,
    )


def test_batches_do_not_show_in_the_results(llm, monkeypatch):
    rows = [GOOD | case for case in cases(9) if case.pop("context_ids")]
    rows[-1]["answer"] += " [1]"
    whole = ragvet.evaluate(rows, name="whole")
    monkeypatch.setattr("ragvet.cases.spool.BATCH", 2)
    batched = ragvet.evaluate(rows, name="batched")
    assert batched.cases.equals(whole.cases)
    assert batched.summary.notes == whole.summary.notes
    assert batched.case(8).case == whole.case(8).case


def test_a_long_file_is_decoded_by_its_first_text_that_is_not_ascii(cli):
    padding = "x" * 100_000
    Path("late.csv").write_text(
        "question,context_ids,relevant_ids\n" + f"{padding},a,a\n" * 50 + "환불은 언제 되나요?,a,a\n", "cp949"
    )
    run = ragvet.evaluate("late.csv")
    assert run.case(run.cases["id"][-1]).case.question == "환불은 언제 되나요?"


def test_input_past_a_limit_is_refused(cli):
    Path("deep.jsonl").write_text('{"question": "Why?", "more": ' + "[" * 5000 + "]" * 5000 + "}")
    assert "recursion limit" in cli("eval", "deep.jsonl", code=2).err
    Path("long.csv.gz").write_bytes(gzip.compress(b"question\n" + b"x" * 60_000_000, 1))
    assert "a row of over 50,000,000 characters" in cli("eval", "long.csv.gz", code=2).err


def test_a_full_disk_keeps_what_was_there(cli, jsonl):
    before = cli("eval", jsonl(cases(3)), "--name", "small", "--out", "out.csv", "--json").json
    written, large = Path("out.csv").read_bytes(), jsonl(cases(5000), "large.jsonl")

    def with_little_room(*arguments):
        return command(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)))

    stopped = with_little_room("eval", large, "--name", "large")
    assert (stopped.returncode, "free disk space" in stopped.stderr, "Traceback" in stopped.stderr) == (2, True, False)
    assert cli("show", "small", "--json").json == before
    assert cli("eval", large, "--name", "large", "--json").json["cases"] == 5000
    assert "out.csv cannot be written" in with_little_room("show", "large", "--out", "out.csv").stderr
    assert Path("out.csv").read_bytes() == written


def test_a_locked_database_is_named(cli, jsonl, monkeypatch):
    monkeypatch.setattr("ragvet.store.database.LOCK_SECONDS", 0.1)
    cli("runs")
    with closing(sqlite3.connect(".ragvet/ragvet.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "database is locked" in cli("eval", jsonl(cases(3)), code=2).err
    cli("eval", "cases.jsonl")


def test_a_server_that_loses_its_database_asks_for_a_retry_and_recovers(database_url, no_models, serve):
    if database_url.startswith("sqlite"):
        pytest.skip("a file cannot be disconnected")
    server, name, events = serve(), database_url.rpartition("/")[2], [GOOD | {"id": 1, "user_id": 1}]
    with psycopg.connect(os.environ["TEST_POSTGRES_URL"], autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        refused = server.post("/v1/interactions", json=events)
        assert (refused.status_code, refused.headers["Retry-After"], server.get("/healthz").status_code) == (
            503,
            "5",
            200,
        )
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert server.call("/v1/interactions", events)["new"] == 1


def test_a_failed_download_says_what_to_do(llm, jsonl):
    env = {"HF_HOME": "empty", "HF_HUB_CACHE": "empty", "HF_ENDPOINT": llm.url, "RAGVET_MODELS": ""}
    stopped = command("eval", jsonl([GOOD]), "--judge", "local", env=env | {"HF_HUB_OFFLINE": "0"})
    assert (stopped.returncode, "Could not download" in stopped.stderr, "Traceback" in stopped.stderr) == (
        4,
        True,
        False,
    )
    assert not list(Path().rglob("*.safetensors"))
