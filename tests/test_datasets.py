"""Eval sets, and asking the system under test."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from mock_llm import completion, error

import ragvet

QUESTIONS = [{"id": n, "question": f"What colour is item {n}?", "reference": f"Item {n} is blue."} for n in range(6)]
SYSTEM = """
import asyncio, sys, time
asked = []

def answer(question):
    asked.append(question)
    fact = question.replace("What colour is item", "Item").replace("?", " is blue.")
    return {"response": fact, "retrieved_contexts": [fact], "reference": "The system may not set this."}

async def with_history(question, history):
    await asyncio.sleep(0)
    return history[0]["content"], ["Item 0 is blue."]

def unreliable(question):
    if "1" in question:
        raise KeyError("index")
    if "2" in question:
        time.sleep(60)
    if "3" in question:
        sys.exit(1)
    return 42 if "4" in question else answer(question)
"""


def test_versions_are_immutable_and_named_by_content(database_url, cli, jsonl):
    first = cli("dataset", "add", "faq", jsonl(QUESTIONS), "--json").json
    assert cli("dataset", "add", "faq", jsonl(QUESTIONS[::-1]), "--json").json == first
    edited = [QUESTIONS[0] | {"reference": "Red."}, *QUESTIONS[2:], {"id": "new", "question": "And?"}]
    assert "faq@2" in cli("dataset", "add", "faq", jsonl(edited)).out
    assert cli("dataset", "diff", f"faq@{first['hash']}", "faq", "--json").json == {
        "added": ["new"],
        "removed": ["1"],
        "changed": {"0": ["reference"]},
    }
    cli("dataset", "delete", "faq", code=2)
    cli("dataset", "delete", "faq@1")
    assert [row["version"] for row in cli("dataset", "list", "--json").json] == [2]
    assert "faq@2" in cli("eval", "faq@1", code=2).err


@pytest.mark.parametrize("name", ["set.jsonl", "set.json", "set.csv", "set.xlsx", "set.parquet"])
def test_an_exported_version_reads_back_the_same(cli, examples, name):
    stored = cli("dataset", "add", "faq", examples / "answers.jsonl", "--json").json
    cli("dataset", "export", "faq", name)
    assert cli("dataset", "add", "faq", name, "--json").json == stored


def test_a_version_in_use_is_kept_and_an_old_run_says_that_it_is_stale(cli, jsonl):
    labelled = [case | {"context_ids": ["a"], "relevant_ids": ["a"]} for case in QUESTIONS]
    cli("dataset", "add", "faq", jsonl(labelled))
    assert cli("eval", "faq", "--name", "old", "--json").json["dataset"] == "faq@1"
    cli("dataset", "add", "faq", jsonl(labelled[1:]))
    assert "in use by these runs, so it is kept: old" in cli("dataset", "delete", "faq@1", code=2).err
    assert "moved on to faq@2" in cli("show", "old").out


def test_anchored_labels_survive_a_change_of_chunk_size(llm, cli, jsonl):
    corpus = [
        {"id": f"big-{n}", "text": f"Shelves hold many things. Item {n} is blue. Ask the staff."} for n in range(6)
    ]
    cli("dataset", "add", "faq", jsonl([case | {"relevant_ids": [f"big-{case['id']}"]} for case in QUESTIONS]))
    cli("dataset", "anchor", "faq", "--corpus", jsonl(corpus, "corpus.jsonl"))

    def small_chunks(question):
        return {"answer": "Blue.", "contexts": [{"id": "small", "text": f"Item {question[-2]} is blue."}]}

    recalls = [
        ragvet.evaluate(name, target=small_chunks).summary.retrieval["recall@1"].value for name in ("faq@1", "faq")
    ]
    assert recalls == [0, 1]
    assert "No case" in cli("dataset", "anchor", "faq", "--corpus", "corpus.jsonl", code=2).err


def test_generate_writes_checked_distinct_cases_marked_as_model_written(llm, cli, examples):
    def sloppy(request):
        passage = request.kind == "draft" and request.data["passages"]["1"]
        if passage and "helmets" in passage:
            return completion(request.verdict | {"evidence": ["Words that are nowhere."], "reference": "x"})
        if passage and "헬멧" in passage:
            return completion(request.verdict | {"question": "Where are helmets?"})
        return completion(request.verdict | {"question": "Same?"}) if passage and "pass" in passage else None

    llm.fault = sloppy
    outcome = cli("dataset", "generate", "first", examples / "corpus.jsonl", "-n", 40)
    cli("dataset", "export", "first", "first.jsonl")
    cases = [json.loads(line) for line in Path("first.jsonl").read_text("utf-8").splitlines()]
    corpus = (examples / "corpus.jsonl").read_text("utf-8")
    assert len({case["question"] for case in cases}) == len(cases) >= 30
    assert {tuple(case["tags"]) for case in cases} == {
        ("model-written", s) for s in ("single", "multi_passage", "unanswerable")
    }
    assert all(quote in corpus for case in cases for quote in case.get("evidence", ()))
    assert all(case["answerable"] == ("reference" in case) for case in cases)
    assert all(reason in outcome.err for reason in ("not in the passages", "documents' language", "repeats"))
    assert "cases" in cli("dataset", "generate", "folder", examples / "handbook", "-n", 2).out
    assert "needs an LLM" in cli("dataset", "generate", "x", examples / "handbook", "--judge", "local", code=2).err


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_target_is_asked_and_the_run_records_where_it_came_from(llm, cli, jsonl, system_module):
    system_module(SYSTEM)
    git = ["git", "-c", "user.name=x", "-c", "user.email=x@example.com"]
    for command in (["init", "-q"], ["add", "system.py"], ["commit", "-qm", "x"]):
        subprocess.run([*git, *command], check=True)
    cli("dataset", "add", "faq", jsonl([case | {"answer": "An old answer."} for case in QUESTIONS]))
    found = cli("eval", "faq", "--target", "system:answer", "--setting", "top_k=3", "--json").json
    assert (found["passed"], found["dataset"], found["system"]) == (6, "faq@1", {"top_k": "3"})
    assert found["commit"] == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert ragvet.load_run(found["id"]).cases["latency_ms"].null_count() == 0

    turn = {"history": [{"role": "user", "content": "Item 0 is blue."}]}
    assert ragvet.evaluate([QUESTIONS[0] | turn], target="system:with_history").summary.passed == 1
    assert "cannot be loaded" in cli("eval", "faq", "--target", "system:missing", code=2).err


def test_a_target_that_only_retrieves_needs_no_judge(no_models):
    labelled = [case | {"relevant_ids": ["3"]} for case in QUESTIONS[:3]]
    run = ragvet.evaluate(labelled, target=lambda question: {"context_ids": [3 // int(question[-2])]})
    assert run.cases["cause"].to_list() == ["target_error", "pass", "retrieval_miss"]
    assert run.cases["mrr"].to_list() == [0, 1, 0]


def test_passages_under_an_unknown_name_are_pointed_out(llm, cli, jsonl):
    [note] = ragvet.evaluate(QUESTIONS, target=lambda question: {"answer": "Blue.", "hits": ["Blue."]}).summary.notes
    assert "did return: hits" in note
    rows = jsonl([QUESTIONS[0] | {"answer": "Blue.", "hits": ["Blue."]}])
    for command in (["dataset", "add", "faq", rows], ["eval", rows, "--dry-run"], ["eval", rows, "--json"]):
        assert "--column contexts=hits" in cli(*command).err
    assert "Did you mean contexts=hits?" in cli("eval", rows, "--column", "hits=contexts", code=2).err


def test_a_crash_or_time_out_is_that_cases_failure(llm, system_module):
    system_module(SYSTEM)
    llm.configure('[targets.mine]\nfunction = "system:unreliable"\ntimeout = 1')
    run = ragvet.evaluate(QUESTIONS, target="mine")
    assert run.cases["cause"].to_list() == ["pass", *["target_error"] * 4, "pass"]
    assert [run.case(n).case.error for n in (1, 2)] == ["KeyError: 'index'", "no reply in 1 s"]


def test_answers_are_kept_when_the_judge_is_down_and_asked_afresh_after_a_finished_run(llm, cli, jsonl, system_module):
    system_module(SYSTEM)
    command = "eval", jsonl(QUESTIONS), "--target", "system:answer", "--json"
    llm.fault = lambda request: error(401)
    cli(*command, code=4)
    llm.fault = lambda request: None
    from system import asked

    assert (cli(*command).json["passed"], len(asked)) == (6, 6)
    assert (cli(*command).json["passed"], len(asked)) == (6, 12)


def test_one_unjudged_case_does_not_keep_old_answers_alive(llm):
    llm.fault = lambda request: error(400) if "item 1?" in str(request.data) else None
    replies = iter(["Old."] * 6 + ["New."] * 6)
    runs = [ragvet.evaluate(QUESTIONS, name="same", target=lambda question: next(replies)) for _ in range(2)]
    assert [run.case(0).case.answer for run in runs] == ["Old.", "New."]


def test_secrets_in_a_targets_error_are_not_stored(llm, monkeypatch):
    def failing(question):
        raise OSError("403 for https://me:hunter2@rag.example/ask?key=abc with sk-0123456789")

    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    stored = ragvet.evaluate(QUESTIONS[:1], target=failing).case(0).case.error
    assert stored == "OSError: 403 for https://…@rag.example/ask?… with …"


def test_an_http_target_with_a_field_mapping(llm, monkeypatch):
    def service(request):
        if request.path != "/v1/ask":
            return None
        fact = f"Item {request.body['q']['text'][-2]} is blue."
        assert request.headers["X-Key"] == "service-secret"
        return error(502) if "5" in fact else (200, {"data": {"text": fact, "hits": [{"body": fact}]}})

    monkeypatch.setenv("SERVICE_KEY", "service-secret")
    llm.fault = service
    llm.configure(
        f'[targets.web]\nurl = "{llm.url}/ask"\nrequest = {{q = {{text = "{{question}}"}}}}\n'
        'response = {answer = "data.text", contexts = "data.hits.body"}\nheaders_env = {X-Key = "SERVICE_KEY"}'
    )
    run = ragvet.evaluate(QUESTIONS, target="web")
    assert (run.summary.passed, "502" in run.case(5).case.error) == (5, True)
