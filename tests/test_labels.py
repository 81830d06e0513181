"""Drawing, labelling, calibrating, correcting and auditing. The mock judge misses half of the failures."""

import csv
from pathlib import Path

import polars as pl
import pytest

import ragvet

COUNT = 300


def truly_faithful(n):
    return int(n) % 5 > 1


def case(n):
    answer = f"Item {n} is red." if n % 5 == 0 else f"Item {n} is blue."
    return {"id": n, "question": f"What colour is item {n}?", "contexts": [f"Item {n} is blue."], "answer": answer}


@pytest.fixture
def run(llm):
    return ragvet.evaluate(map(case, range(COUNT)), name="base")


@pytest.fixture
def small(llm):
    return ragvet.evaluate(map(case, range(30)), name="base")


def label_round(run, count, name):
    ids = ragvet.next_labels(run, count, name)
    return ragvet.add_labels(run, [{"id": n, "faithful": truly_faithful(n)} for n in ids]).run, ids


def test_drawn_labels_correct_the_rate_and_the_causes_without_judging_again(llm, database_url, cli):
    run = ragvet.evaluate(map(case, range(COUNT)), name="base")
    assert run.summary.rates["faithful"].low > 0.7
    llm.requests.clear()
    run, first = label_round(run, 60, "first.csv")
    before = run.summary.rates["faithful"]
    run, second = label_round(run, 60, "second.csv")
    summary = cli("show", "base", "--json").json
    rate = summary["rates"]["faithful"]
    assert (len({*first, *second}), rate["labels"], summary["calibrator"], llm.requests) == (120, 120, 2, [])
    assert rate["low"] < 0.6 < rate["high"] < 0.72
    assert rate["more_labels"]["half_width"] < (rate["high"] - rate["low"]) / 2 < (before.high - before.low) / 2
    [cause] = summary["causes"]
    assert (cause["cases"], cause["share"]["labels"]) == (60, 120)
    assert cause["share"]["low"] < 0.4 < cause["share"]["high"]
    # The judge is always right when it fails an answer, so the second draw spends less on those.
    assert sum(int(n) % 5 == 0 for n in second) < 11
    assert "corrected by 120 labels" in cli("show", "base").out


def test_no_more_labels_are_promised_than_there_are_cases_and_none_promises_certainty(llm):
    run = ragvet.evaluate(map(case, range(1, 150, 5)))
    more = label_round(run, 20, "sheet.csv")[0].summary.rates["faithful"].more_labels
    assert (more["labels"], more["half_width"] > 0.05) == (10, True)


def test_hand_picked_labels_train_and_only_a_random_sample_certifies(run, cli, jsonl):
    file = jsonl([{"id": n, "faithful": truly_faithful(n)} for n in range(50)], "labels.jsonl")
    found = cli("labels", "add", "base", file, "--json").json
    assert (found["calibrator"], found["rates"]["faithful"]["labels"], found["rates"]["faithful"]["value"]) == (
        1,
        0,
        0.8,
    )
    for _ in range(2):
        found = cli("labels", "add", "base", file, "--random", "--json").json
        assert (found["unchanged"], found["rates"]["faithful"]["labels"]) == (50, 50)
        assert found["rates"]["faithful"]["value"] == pytest.approx(0.6, abs=0.02)


def test_labels_train_across_runs_certify_only_their_own_and_are_dropped_with_the_judge(llm, run):
    label_round(run, 60, "sheet.csv")
    cases = [case(n) | {"id": f"new-{n}"} for n in range(0, COUNT, 2)]
    other = ragvet.evaluate(cases)
    assert (other.summary.calibrator > 0, other.summary.rates["faithful"].labels) == (True, 0)
    assert other.cases["label_faithful"].is_not_null().sum() > 15
    assert other.cases["p_faithful"].max() < 0.9
    llm.configure(names=["another"])
    fresh = ragvet.evaluate([case(n) for n in range(COUNT, COUNT + 5)])
    assert (fresh.summary.calibrator, fresh.cases["p_faithful"].max()) == (0, 0.995)


def test_labels_move_the_threshold(run):
    strict = [{"id": n, "complete": "no"} for n in range(40)]
    assert ragvet.add_labels(run, strict).run.summary.rates["complete"].value == 0 < run.summary.rates["complete"].value


def test_the_sheet_hides_the_verdict_and_is_read_back_however_it_was_typed(small, cli):
    cli("labels", "next", "base", "-n", 8, "--out", "sheet.csv")
    assert "may hold labels" in cli("labels", "next", "base", "--out", "sheet.csv", code=2).err
    rows = list(csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines()))
    assert {row["faithful"] for row in rows} == {""}
    assert rows[0]["passages"] == f"[1] Item {rows[0]['id']} is blue."
    typed = ["Yes ", "예", "O", "TRUE", "아니요", "x", "0", ""]
    with Path("sheet.csv").open("w", encoding="cp949", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"id": "mangled", "faithful": word} for row, word in zip(rows, typed, strict=True))
    assert "Added 7 labels" in cli("labels", "add", "base", "sheet.csv").out
    labels = dict(ragvet.load_run("base").cases.select("id", "label_faithful").rows())
    assert [labels[row["id"]] for row in rows] == [True] * 4 + [False] * 3 + [None]


def test_a_workbook_round_trip_and_a_sheet_from_another_run(small, cli):
    cli("labels", "next", "base", "-n", 5, "--out", "sheet.xlsx")
    pl.read_excel("sheet.xlsx", infer_schema_length=0).with_columns(relevant=pl.lit("네")).write_excel("filled.xlsx")
    assert cli("labels", "add", "base", "filled.xlsx", "--json").json["drawn"] == 5
    ragvet.evaluate([case(n) | {"answer": "Changed."} for n in range(30)], name="base")
    assert "drawn from another run" in cli("labels", "add", "base", "filled.xlsx", code=2).err


@pytest.mark.parametrize(
    ("row", "message"),
    [({"id": 1, "faithful": "kind of"}, "row 2, column 'faithful'"), ({"id": 99, "faithful": "yes"}, "no case '99'")],
)
def test_one_bad_row_adds_no_label(small, cli, jsonl, row, message):
    assert message in cli("labels", "add", "base", jsonl([{"id": 0, "faithful": "no"}, row]), code=2).err
    assert "label_faithful" not in ragvet.load_run("base").cases


def test_several_labellers_vote_and_a_correction_replaces_only_its_authors_label(small):
    for labeller, verdict in (("a", True), ("b", False), ("c", False), ("b", True)):
        run = ragvet.add_labels(small, [{"id": 1, "faithful": verdict}], labeller=labeller).run
    assert run.cases["label_faithful"][1] is True
    assert ragvet.audit(run).labellers["faithful"]["accuracy"].value == pytest.approx(1 / 3)


def test_a_label_can_supply_a_reference_for_the_next_evaluation(small):
    label_round(small, 12, "sheet.csv")
    ragvet.add_labels(small, [{"id": 1, "reference": "Item 1 is green."}, {"id": 2, "answerable": "no"}])
    again = ragvet.evaluate(map(case, range(30)), name="base")
    assert (again.cases["completeness"][1], again.cases["cause_detail"][2]) == (0, "should_decline")
    assert again.summary.rates["faithful"].labels == 12
    assert ragvet.compare(again, ragvet.evaluate([case(n) | {"answer": "Blue."} for n in range(30)])).cases == 30


def test_thumbed_down_cases_are_drawn_more_often(llm):
    run = ragvet.evaluate([case(n) | {"thumbs": "down" if n % 2 else None} for n in range(COUNT)])
    assert sum(int(n) % 2 for n in ragvet.next_labels(run, 120, "sheet.csv")) > 66


def test_the_audit_measures_agreement_and_says_when_no_threshold_is_safe(run, cli):
    assert "No labels yet" in cli("audit", "base").out
    ragvet.add_labels(run, [{"id": n, "faithful": truly_faithful(n)} for n in range(200)], random=True)
    report = cli("audit", "base", "--json").json
    found = report["judges"][0]["agreement"]["faithful"]
    assert [found[name]["value"] for name in ("precision", "recall", "kappa")] == pytest.approx([1, 0.5, 6 / 11])
    assert found["recall"]["low"] < 0.5 < found["recall"]["high"]
    assert (report["trust"]["faithful"]["threshold"], report["drifted"], report["hand_picked"]) == (None, [], [])
    assert "no threshold" in cli("audit", "base").out


def test_a_right_judge_earns_a_threshold_and_later_labels_reveal_drift(run):
    run = ragvet.add_labels(run, [{"id": n, "faithful": n % 5 > 0} for n in range(160)], random=True).run
    report = ragvet.audit(run)
    assert (report.trust["faithful"].accepted, report.trust["faithful"].error_bound < 0.05) == (1, True)
    assert "trust it case by case" in report.judges[0].verdict
    ragvet.add_labels(run, [{"id": n, "faithful": truly_faithful(n)} for n in range(160, 240)])
    assert ragvet.audit(run).drifted == ["faithful"]


def test_the_audit_finds_length_and_self_preference(llm):
    def biased(n):
        text = f"Item {n} is blue" + ", so very blue" * 9 * (n % 2)
        answer = text if n % 2 or n % 4 == 0 else "Red."
        return {
            "id": n,
            "question": f"q{n}",
            "contexts": [text],
            "answer": answer,
            "model": "mock-1" if n % 2 else "llama",
        }

    run = ragvet.add_labels(
        ragvet.evaluate(map(biased, range(120))), [{"id": n, "faithful": n % 3 > 0} for n in range(120)]
    ).run
    [judge] = ragvet.audit(run).judges
    assert {name for name, bias in judge.biases.items() if bias.found} == {"length/faithful", "self/faithful"}
    assert judge.biases["self/faithful"].effect.value == pytest.approx(0.5)
    assert "favours longer answers" in judge.verdict
