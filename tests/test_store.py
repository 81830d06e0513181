"""The store, on SQLite and on PostgreSQL."""

import signal
import subprocess
import sys
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

import ragvet
from ragvet.store.database import Database, upgrade
from ragvet.store.schema import metadata

RETRIEVAL = [{"id": "a", "question": "질문 \0 '; --", "context_ids": ["x"], "relevant_ids": ["x"]}]


def count_findings(url):
    with Database(url) as database, database.transaction() as connection:
        return connection.scalar(text("SELECT count(*) FROM findings"))


def test_migrations_bring_the_first_store_up_to_the_schema(database_url):
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        upgrade(connection, "v001")
        connection.execute(text("INSERT INTO findings VALUES ('key', 'body')"))
    engine.dispose()
    assert count_findings(database_url) == 1
    with Database(database_url) as database, database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "ragvet_version"})
        assert compare_metadata(context, metadata) == []


def test_a_run_is_stored_whole(database_url, cli, jsonl):
    printed = cli("eval", jsonl(RETRIEVAL), "--name", "base", "--json").json
    assert cli("show", "base", "--json").json == cli("show", printed["id"], "--json").json == printed
    assert ragvet.load_run("base").case("a").case.question == RETRIEVAL[0]["question"]
    assert "no run 'other'" in cli("show", "other", code=2).err
    assert "no case 'z'" in cli("show", "base", "--case", "z", code=2).err


def test_a_name_resumes_its_run_or_moves_to_a_new_one(database_url, cli):
    first = ragvet.evaluate(RETRIEVAL, name="base")
    assert ragvet.evaluate(RETRIEVAL, name="base").id == first.id
    second = ragvet.evaluate([RETRIEVAL[0] | {"context_ids": ["y"]}], name="base")
    assert [(run["name"], run["id"]) for run in cli("runs", "--json").json] == [("base", second.id), (None, first.id)]
    assert ragvet.load_run(first.id).summary.retrieval["mrr"].value == 1


def test_deleting_a_run_takes_only_what_no_other_run_uses(database_url, llm, cli):
    case = {"id": 1, "question": "Colour?", "contexts": ["It is blue."], "answer": "It is blue."}
    ragvet.evaluate([case], name="kept")
    before = count_findings(database_url)
    doomed = ragvet.evaluate([case, case | {"id": 2, "answer": "It is red."}], name="doomed")
    ragvet.add_labels(doomed, [{"id": 1, "faithful": False}], random=True)
    cli("delete", "doomed")
    assert ([run["name"] for run in cli("runs", "--json").json], count_findings(database_url)) == (["kept"], before)
    kept = ragvet.load_run("kept")
    assert (kept.case(1).claims[0][1], kept.cases["label_faithful"][0]) == ("supported", False)
    assert "no run 'doomed'" in cli("delete", "doomed", code=2).err


def test_processes_may_start_together_on_an_empty_database(database_url, cli, jsonl):
    command = [sys.executable, "-m", "ragvet", "eval", jsonl(RETRIEVAL), "--name", "same"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(cli("runs", "--json").json) == 1


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_goes_on_from_its_findings(database_url, cli, jsonl, monkeypatch, stop, code):
    from ragvet.judges.local.judge import LocalJudge

    cases = [
        {
            "question": f"When does gate {n} open?",
            "contexts": [f"Gate {n} opens at noon."],
            "answer": f"Gate {n} is open from noon.",
        }
        for n in range(30)
    ]
    arguments = ["eval", jsonl(cases), "--name", "long", "--json"]
    assert count_findings(database_url) == 0
    process = subprocess.Popen(
        [sys.executable, "-m", "ragvet", *arguments], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while count_findings(database_url) < 10 and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(stop)
    assert process.wait() == code
    saved = count_findings(database_url)
    assert "unfinished" in cli("show", "long", code=2).err

    asked, ask = [], LocalJudge.ask
    monkeypatch.setattr(LocalJudge, "ask", lambda *call: asked.append(call) or ask(*call))
    assert cli(*arguments).json["generation"]["faithfulness"]["scored"] == 30
    assert len(asked) == 4 * 30 - saved
    assert [run["status"] for run in cli("runs", "--json").json] == ["done"]


def test_a_database_from_a_newer_release_is_left_alone(database_url, cli):
    with Database(database_url) as database, database.transaction() as connection:
        connection.execute(text("UPDATE ragvet_version SET version_num = 'v999'"))
    assert "newer ragvet" in cli("runs", code=2).err


def test_database_errors_are_clear_and_hide_the_password(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("RAGVET_DB", f"postgresql://me:hunter2@/db?host={tmp_path}")
    message = cli("runs", code=2).err
    assert "RAGVET_DB" in message
    assert "hunter2" not in message
    (tmp_path / "junk.db").write_text("not a database" * 100)
    monkeypatch.setenv("RAGVET_DB", "sqlite:///junk.db")
    assert "not a database" in cli("runs", code=2).err
