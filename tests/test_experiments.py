"""Experiments: assignment, signals and statistics."""

import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import tea_tasting
from served import rate

from ragvet.stats.sequential import Cells, contrast, multiple

pytestmark = pytest.mark.usefixtures("no_models")


def analyze(cli, frame, *options):
    frame.write_csv("export.csv")
    return cli("experiment", "analyze", "export.csv", *options, "--json").json


def test_the_sequence_has_its_published_widths():
    assert [round(multiple(size, 0.05, 5000, 2), 4) for size in (1000, 5000, 20_000)] == [3.3639, 3.0352, 3.1271]


def test_fixed_horizon_results_equal_tea_tastings(cli):
    chance = np.random.default_rng(0)
    users = chance.integers(0, 700, 3000)
    liked = chance.random(3000) < chance.beta(2, 1, 700)[users]
    rows = pl.DataFrame(
        {
            "user_id": users,
            "variant": np.where(users % 2, "b", "a"),
            "thumbs": liked,
            "spent": chance.exponential(size=3000),
        }
    )
    metrics = analyze(cli, rows)["metrics"]
    totals = rows.group_by("user_id", "variant").agg(pl.col("thumbs", "spent").sum(), pl.len())
    theirs = tea_tasting.Experiment(
        satisfaction=tea_tasting.RatioOfMeans("thumbs", "len"), spent_per_user=tea_tasting.Mean("spent")
    ).analyze(totals)
    for name, expected in theirs.items():
        found = metrics[name]["differences"]["b"]
        ours = found["value"], *found["fixed_horizon"].values()
        assert ours == pytest.approx(
            (expected.effect_size, expected.effect_size_ci_lower, expected.effect_size_ci_upper, expected.pvalue)
        )
        assert found["low"] < expected.effect_size_ci_lower


def test_equal_arms_rarely_alarm_however_often_they_are_looked_at():
    """Users return, some change arms as the share grows, and satisfaction falls in both arms meanwhile."""
    chance, alarms, naive = np.random.default_rng(1), 0, 0
    for _ in range(150):
        users, stages = chance.integers(0, 1500, 4000), np.arange(4000) * 3 // 4000
        treated = chance.random(1500)[users] < np.array([0.05, 0.25, 0.5])[stages]
        liked = chance.random(4000) < chance.beta(4, 1, 1500)[users] - 0.12 * stages
        cell, seen, pooled = 3 * users + stages, False, False
        for end in range(200, 4001, 200):
            _, first, index = np.unique(cell[:end], return_index=True, return_inverse=True)
            sums = np.bincount(index, liked[:end]), np.bincount(index) * 1.0
            found, mixed = (
                contrast(Cells(users[first], s, treated[first], *sums), is_rate=True)
                for s in (stages[first], 0 * first)
            )
            seen |= bool(found and np.prod(found.bounds()) > 0)
            pooled |= bool(mixed and np.prod(mixed.bounds()) > 0)
        alarms, naive = alarms + seen, naive + pooled
    assert alarms <= 8 < naive


def test_an_experiment_from_start_to_stop(database_url, serve, cli):
    declared = ("--setting", "control:model=small", "--setting", "candidate:model=large")
    cli("experiment", "start", "e", "--share", "candidate=10", "--share", "control=90", *declared)
    server = serve()

    def candidates():
        return {
            u
            for u in range(100)
            if server.call("/v1/assign", {"experiment": "e", "user_id": u})["variant"] == "candidate"
        }

    early = candidates()
    seen = rate(server, "e", range(400), {"control": 0.6, "candidate": 0.7})
    result = server.call("/v1/experiments/e")
    assert {name: variant["users"] for name, variant in result["variants"].items()} == seen
    undecided = result["metrics"]["satisfaction"]["differences"]["candidate"]
    assert (undecided["verdict"], undecided["users_needed"] > 400) == ("undecided", True)

    server.call("/v1/experiments/e/ramp", {"shares": {"control": 1, "candidate": 1}})
    assert set() < early < candidates()
    rate(server, "e", range(400, 3000), {"control": 0.5, "candidate": 0.6})
    result = cli("experiment", "show", "e", "--json").json
    found = result["metrics"]["satisfaction"]["differences"]["candidate"]
    assert (found["verdict"], found["value"]) == ("better", pytest.approx(0.1, abs=0.005))
    assert (result["confined_to_llm"], result["split"]["broken"], result["stages"]) == (True, False, 2)
    assert "confined to the LLM. These settings differ: model" in cli("experiment", "show", "e").out

    for name in ("e.csv", "e.parquet"):
        cli("experiment", "export", "e", name)
        exported = cli("experiment", "analyze", name, "--json").json
        assert exported["metrics"]["satisfaction"]["differences"]["candidate"]["low"] == pytest.approx(found["low"])
    cli("experiment", "stop", "e", "--winner", "candidate")
    assert len(candidates()) == 100
    assert "another experiment" in server.call("/v1/experiments", {"name": "e"}, 409)["detail"]


def test_rephrasings_are_told_from_new_topics(cli, jsonl):
    pairs = {
        ("How do I reset my password?", "how can I reset the password", 20): "rephrase",
        ("환불은 언제 되나요?", "환불 언제 받을 수 있어요?", 20): "rephrase",
        ("What does a day pass cost?", "No, I meant for children", 20): "rephrase",
        ("How do I reset my password?", "Are helmets included?", 20): "new_topic",
        ("환불은 언제 되나요?", "헬멧도 빌릴 수 있나요?", 20): "new_topic",
        ("How do I reset my password?", "How do I reset my password?", 3600): None,
    }
    cli("experiment", "start", "e")
    rows = [
        {"user_id": user, "question": question, "time": time.time() - 5000 + later, "experiment": "e"}
        for user, (first, second, gap) in enumerate(pairs)
        for question, later in ((second, gap), (first, 0))
    ]
    cli("traffic", "import", jsonl(rows))
    cli("experiment", "export", "e", "e.parquet")
    firsts = pl.read_parquet("e.parquet")[1::2].iter_rows(named=True)
    assert [next((k for k in ("rephrase", "new_topic") if row[k]), None) for row in firsts] == list(pairs.values())


def test_a_broken_split_and_a_change_beyond_the_llm_are_named(cli, serve):
    rows = pl.DataFrame({"variant": ["control"] * 1000 + ["new"] * 750, "thumbs": "up"})
    assert analyze(cli, rows)["split"]["broken"]
    assert not analyze(cli, rows, "--share", "control=4", "--share", "new=3")["split"]["broken"]
    settings = {"control": {"model": "a", "embedding_model": "x"}, "candidate": {"model": "b", "embedding_model": "y"}}
    assert serve().call("/v1/experiments", {"name": "e", "settings": settings})["confined_to_llm"] is False


def test_an_export_reads_the_same_however_it_was_saved(cli):
    lines = [(f"u{n // 2}", "control" if n % 4 < 2 else "new", n % 3 > 0, 10 + n % 2) for n in range(200)]
    Path("clean.csv").write_text(
        "user_id,variant,thumbs,time\n" + "".join(f"{u},{v},{t},2027-01-31T13:{m}:00Z\n" for u, v, t, m in lines)
    )
    typed = "".join(
        f"{u};{v.upper()};{'좋아요' if t else '싫어요'};2027. 1. 31. 오후 1:{m}\n\n" for u, v, t, m in lines
    )
    Path("typed.csv").write_text("1월 실험\n\nUser ID;Variant;Thumbs;Timestamp\n" + typed, "cp949")
    clean, other = (cli("experiment", "analyze", name, "--json").json for name in ("clean.csv", "typed.csv"))
    assert clean["metrics"] == other["metrics"]
    assert clean["metrics"]["follow_up"]["variants"]["new"]["value"] == 0.5
    Path("vague.csv").write_text("user_id,variant,time\n1,a,01/02/2027\n2,b,01/02/2027\n")
    assert (
        "row 2, column 'time': '01/02/2027' could be more than one day"
        in cli("experiment", "analyze", "vague.csv", code=2).err
    )
    Path("empty.csv").write_text("user_id,variant\n")
    assert "holds no rows" in cli("experiment", "analyze", "empty.csv", code=2).err


def test_a_running_experiment_keeps_its_eval_set_and_is_named_when_that_moves_on(cli, jsonl):
    rows = [{"question": "Why?", "context_ids": ["a"], "relevant_ids": ["a"]}]
    cli("dataset", "add", "core", jsonl(rows))
    cli("experiment", "start", "trial", "--dataset", "core")
    assert "running experiments, so it is kept: trial" in cli("dataset", "delete", "core@1", code=2).err
    cli("eval", "core", "--name", "old")
    cli("dataset", "add", "core", jsonl([*rows, {"question": "How?"}]))
    assert "These running experiments depend on core@1: trial." in cli("show", "old", "--json").json["notes"]
