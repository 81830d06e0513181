"""Judging live traffic, keeping it private, and eval sets that follow it."""

import csv
import json
import random
import time
from itertools import product
from pathlib import Path

import polars as pl
import pytest
from mock_llm import error
from served import BAD, GOOD, eventually

import ragvet


def interaction(number, case, **more):
    return case | {"id": f"i{number}", "user_id": f"u{number}", "time": time.time() // 3600 * 3600} | more


def everything_stored():
    return b"".join(path.read_bytes() for path in Path(".ragvet").glob("ragvet.db*"))


def test_a_sample_and_every_thumbs_down_are_weighted_back_to_all_traffic(database_url, llm, cli, jsonl):
    """One in ten answers is bad, and half of those are disliked. So are a few good ones."""
    refund = {"question": "When are refunds paid?"}
    rows = [
        interaction(n, GOOD if n % 10 else BAD | refund, thumbs="down" if n % 20 == 0 or n % 200 == 1 else None)
        | {"experiment": "e", "variant": "ab"[n // 20 % 2]}
        for n in range(2000)
    ]
    assert cli("traffic", "import", jsonl(rows), "--json").json == {"accepted": 2000, "new": 2000}
    report = cli("traffic", "judge", "-n", 400, "--json").json
    quality, run = report["overall"]["rates"]["quality"], ragvet.load_run(report["run"])
    assert (report["overall"]["judged"], run.cases["live_weight"].sum()) == (400, pytest.approx(2000))
    assert (run.cases["live_weight"] == 1).sum() == 110
    assert run.cases["faithful"].mean() < 0.75 < quality["low"] < 0.9 < quality["high"]
    assert run.summary.rates["faithful"].value == pytest.approx(quality["value"])
    assert run.summary.causes[0].share.value == pytest.approx(1 - quality["value"])
    assert [variant["name"] for variant in report["variants"]] == ["e / a", "e / b"]
    assert {example["case"] for example in report["disliked"]} == {f"i{n}" for n in range(1, 2000, 200)}
    assert (report["frequent"][0]["questions"], report["frequent"][0]["cause"]) == ([refund["question"]], "unfaithful")

    ids = cli("labels", "next", run.name, "-n", 60, "--out", "sheet.csv", "--json").json["ids"]
    cli("traffic", "judge", "-n", 50)
    labelled = ragvet.add_labels(run.name, [{"id": name, "faithful": int(name[1:]) % 10 > 0} for name in ids]).run
    corrected = labelled.summary.rates["faithful"]
    assert (corrected.labels, corrected.value) == (60, pytest.approx(0.9, abs=0.04))


def test_the_server_judges_within_its_allowance_and_only_one_of_two_does(database_url, llm, serve, cli):
    llm.configure("[live]\nper_hour = 12")
    first, second = serve(), serve()
    events = [interaction(n, GOOD, answer=f"The shop opens at {n}.") for n in range(40)]
    first.call("/v1/interactions", events[:20])
    second.call("/v1/interactions", events[20:])
    eventually(lambda: llm.kinds().count("grounding") >= 10)
    time.sleep(3)
    assert llm.kinds().count("grounding") == cli("traffic", "show", "--json").json["overall"]["judged"] == 10


def test_a_spent_budget_stops_the_judging_and_is_no_breach(llm, cli, jsonl, monkeypatch, serve):
    llm.configure(price="{input = 1, output = 1}")
    monkeypatch.setenv("RAGVET_BUDGET", "0.02")
    cli("traffic", "import", jsonl([interaction(n, GOOD, answer=f"It opens at {n}.") for n in range(30)]))
    assert "budget" in cli("traffic", "judge", code=4).err
    assert 0 < len(llm.kinds()) * 0.0011 <= 0.02
    assert serve().call("/v1/status")["breaches"] == []


def test_personal_details_reach_neither_the_store_nor_the_judge(llm, cli, jsonl):
    llm.configure("[live.patterns]\nmember = 'M-\\d{6}'")
    details = ["010-1234-5678", "+44 20 7946 0958", "(415) 555-0134", "01098765432", "ann.lee@example.co.kr"]
    details += ["4111 1111 1111 1111", "900101-1234567", "M-123456", "010 - 2222 - 3333", "010‑4444‑5555"]
    kept = "Order 20270102 of 1,250,000 won came on 2027-01-02 10:30, at 37.5665 126.9780."
    case = {
        "question": f"제 번호는 {'이고 '.join(details)}입니다. {kept}",
        "history": [{"role": "user", "content": details[0]}],
        "contexts": [f"Call {details[1]}. Or wait."],
        "answer": "Call +44 20 7946 0000.",
        "note": {"seen": details, details[4]: 4111111111111111},
    }
    cli("traffic", "import", jsonl([interaction(1, case, user_id="ann@example.org")]))
    run = ragvet.load_run(cli("traffic", "judge", "--json").json["run"])
    sent = json.dumps([request.body for request in llm.requests]).encode()
    assert [
        text
        for text in (*details, "ann@example.org", "4111111111111111")
        if text.encode() in everything_stored() + sent
    ] == []
    assert run.case("i1").case.question.endswith(kept)
    assert run.cases["faithful"].to_list() == [False]


def test_deleting_a_user_leaves_none_of_their_words_and_all_of_the_others(llm, cli, jsonl):
    secret = {"question": "Is zebrafish covered?", "answer": "Zebrafish are not."}
    rows = [interaction(1, GOOD | secret, thumbs="down"), interaction(2, GOOD, user_id="u1"), interaction(3, GOOD)]
    cli("traffic", "import", jsonl(rows))
    name = cli("traffic", "judge", "--json").json["run"]
    cli("dataset", "refresh", "asked", "-n", 3)
    ragvet.evaluate("asked", target=lambda question: GOOD)
    cli("traffic", "import", jsonl([interaction(4, GOOD | secret, answer="Zebrafish, no.", user_id="u1")]))
    llm.fault = lambda request: error(401) if request.kind == "coverage" else None
    cli("traffic", "judge", code=4)
    assert b"ebrafish" in everything_stored()
    assert cli("traffic", "forget", "u1", "--json").json == {"interactions": 3, "datasets": ["asked@1"]}
    assert b"ebrafish" not in everything_stored()
    run = ragvet.load_run(name)
    assert sorted(run.case(case_id).case.question for case_id in run.cases["id"]) == [
        "(deleted)",
        "(deleted)",
        GOOD["question"],
    ]
    assert run.case("i3").claims
    assert cli("traffic", "show", "--json").json["overall"]["interactions"] == 1


def test_old_traffic_expires_from_rows_and_segments(database_url, no_models, cli, jsonl, serve, monkeypatch):
    rows, now = [{"id": n, "question": "Why?", "thumbs": "up"} for n in range(21_005)], time.time()
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: now - 3 * 86_400)
        cli("traffic", "import", jsonl(rows[:-5]))
    cli("traffic", "import", jsonl(rows))
    assert cli("traffic", "show", "--json").json["overall"]["interactions"] == 21_005
    with monkeypatch.context() as patch:
        patch.setattr("ragvet.store.traffic._ENOUGH", 5000)
        sampled = cli("traffic", "show", "--json").json["overall"]
    assert (
        sampled["interactions"]
        == pytest.approx(5 * sampled["rates"]["satisfaction"]["scored"])
        == pytest.approx(21_005, rel=0.05)
    )
    Path("ragvet.toml").write_text("[live]\nretention_days = 2")
    serve()
    eventually(lambda: cli("traffic", "show", "--json").json["overall"]["interactions"] == 5)


def test_a_log_without_ids_imports_once(cli, no_models):
    Path("log.csv").write_text(
        "사용자;질문;답변;시각\n민수;왜요?;글쎄요;2027년 1월 2일 9시 30분\n" + "영희;언제요?;내일요;2 Jan 2027\n" * 2,
        "cp949",
    )
    assert [cli("traffic", "import", "log.csv", "--json").json["new"] for _ in range(2)] == [3, 0]


def test_a_log_whose_ids_start_again_is_refused(cli, jsonl, no_models):
    cli("traffic", "import", jsonl([{"id": 1, "question": "Is it open?", "thumbs": "up"}]))
    assert (
        "The id '1' belongs to another"
        in cli("traffic", "import", jsonl([{"id": 1, "question": "Any helmets?", "thumbs": "down"}]), code=2).err
    )
    assert cli("traffic", "show", "--json").json["overall"]["rates"]["satisfaction"]["value"] == 1


@pytest.fixture
def handbook(examples, cli, jsonl):
    """An eval set with a core case and a forgotten one, and traffic that asks its questions in other words."""
    with (examples / "questions.csv").open(encoding="utf-8") as file:
        cases = [{"question": row["question"]} for row in csv.DictReader(file)]
    odd = [
        {"id": "core", "question": "Who painted the harbour mural?", "tags": "core"},
        {"id": "old", "question": "Is Jupiter a gas giant?"},
    ]
    cli("dataset", "add", "handbook", jsonl(cases + odd))
    chance = random.Random(0)
    asked = [chance.choice(cases)["question"] for _ in range(360)]
    openings = {True: ["", "Hi, ", "Quick question: "], False: ["", "저기요, ", "궁금한데 "]}
    rows = [
        interaction(n, GOOD, question=chance.choice(openings[q.isascii()]) + q.lower().rstrip("?"))
        for n, q in enumerate(asked)
    ]
    cli("traffic", "import", jsonl(rows))
    forms = [
        "Can I get {}?",
        "Where do I download {}?",
        "My accountant needs {}",
        "Please send {}",
        "How do I request {}?",
    ]
    things = ["a tax invoice", "VAT receipts", "my annual tax statement", "an invoice with our VAT number"]
    things += ["expense receipts for tax", "last year's invoices", "a corrected tax invoice", "a VAT summary"]
    return [
        interaction(1000 + n, GOOD, question=form.format(thing))
        for n, (form, thing) in enumerate(product(forms, things))
    ]


def test_drift_finds_a_new_topic_and_a_refresh_follows_it(handbook, cli, jsonl, system_module, llm):
    quiet = cli("dataset", "drift", "handbook", "--json").json
    assert (quiet["drifted"], quiet["topics"]) == (False, [])
    cli("traffic", "import", jsonl(handbook))
    drift = cli("dataset", "drift", "handbook", "--json").json
    [topic] = drift["topics"]
    assert drift["drifted"]
    assert set(topic["questions"]) <= {row["question"] for row in handbook}
    assert topic["share"] == pytest.approx(0.1, abs=0.04)

    made = cli("dataset", "refresh", "handbook", "--json").json
    difference = cli("dataset", "diff", "handbook@1", "handbook@2", "--json").json
    assert "old" in difference["removed"]
    assert "core" not in difference["removed"]
    assert len(difference["added"]) == made["added"] == 17
    assert cli("dataset", "drift", "handbook", "--json").json["uncovered"]["value"] < drift["uncovered"]["value"] / 2

    cli("labels", "next", made["queue"], "-n", 17, "--out", "new.csv")
    pl.read_csv("new.csv").with_columns(reference=pl.lit("Ask billing.")).write_csv("new.csv")
    cli("labels", "add", made["queue"], "new.csv")
    run = ragvet.evaluate("handbook", target=lambda question: GOOD)
    assert run.case(difference["added"][0]).case.reference == "Ask billing."


def test_the_server_refreshes_on_a_schedule(handbook, cli, jsonl, serve):
    cli("traffic", "import", jsonl(handbook))
    Path("ragvet.toml").write_text('[live]\nper_hour = 0\ndataset = "handbook"\nrefresh_days = 0.000001')
    serve()
    eventually(lambda: len(cli("dataset", "list", "--json").json) == 2, 90)
