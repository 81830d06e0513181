import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from rich.cells import cell_len

import ragvet

LABELLED = [
    {"id": f"c{n}", "question": f"q{n}", "context_ids": ["a"], "relevant_ids": ["ab"[n % 2]]} for n in range(40)
]


def test_the_example_shows_every_cause(cli, examples):
    summary = cli(
        "eval",
        examples / "answers.jsonl",
        "--corpus",
        examples / "corpus.jsonl",
        "--name",
        "demo",
        "--json",
        "--out",
        "out.csv",
    ).json
    rows = pl.read_csv("out.csv").filter(pl.col("cause") != "pass").select("id", "cause", "cause_detail").rows()
    found = {case_id: f"{cause}/{detail}" if detail else cause for case_id, cause, detail in rows}
    expected = {
        "unfaithful/contradicted": "en-05 en-22 ko-03",
        "unfaithful/unsupported": "en-16 ko-28",
        "unfaithful/should_decline": "en-44",
        "irrelevant/refused": "en-32 ko-32",
        "irrelevant/off_topic": "en-33",
        "irrelevant/distracted": "en-20",
        "incorrect": "en-36 ko-35",
        "incomplete": "en-34 en-35 ko-34",
        "retrieval_miss/chunking": "en-37",
        "retrieval_miss/ranking": "en-38 en-39 ko-36",
        "retrieval_miss/not_indexed": "en-40 ko-37",
        "retrieval_miss/query_rewrite": "en-41",
        "target_error": "en-45",
        "small_talk": "en-46 ko-39",
    }
    assert found == {case_id: cause for cause, ids in expected.items() for case_id in ids.split()}

    assert summary["causes"][0]["cause"] == "retrieval_miss"
    assert summary["causes"][0]["share"]["value"] == 3 / summary["cases"]
    assert summary["rates"]["faithful"]["labels"] == 0
    for estimate in (*summary["retrieval"].values(), *summary["generation"].values(), *summary["rates"].values()):
        assert estimate["low"] <= estimate["value"] <= estimate["high"]
        assert estimate["scored"] + sum(estimate["unscored"].values()) == summary["cases"]

    screen = cli("show", "demo").out
    assert all(part in screen for part in ("Retrieval", "Generation", "Fix this first", "No person has checked"))
    assert "\x1b" not in screen
    assert "[[여름에는 생수와 선크림도 나눠 드립니다.]]" in cli("show", "demo", "--case", "ko-28").out


def test_the_examples_answers_come_from_its_system(examples, tmp_path):
    shutil.copytree(examples, "copy")
    subprocess.run([sys.executable, "copy/rag.py"], check=True)
    for name in ("answers.jsonl", "corpus.jsonl"):
        assert Path("copy", name).read_bytes() == (examples / name).read_bytes()


def test_import_and_help_load_nothing_heavy_and_write_nothing(tmp_path):
    code = (
        "import sys, ragvet.cli; print([m for m in ('numpy', 'polars', 'sqlalchemy', 'pydantic') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert "eval" in subprocess.check_output([sys.executable, "-m", "ragvet", "--help"], text=True)
    assert list(tmp_path.iterdir()) == []
    assert all(getattr(ragvet, name) for name in ragvet.__all__)


def test_evaluate_works_inside_an_event_loop():
    async def notebook_cell():
        return ragvet.evaluate([{"question": "Is it open?", "contexts": ["It is open."], "answer": "It is open."}])

    assert "faithfulness" in repr(asyncio.run(notebook_cell()).summary)


def test_a_sample_is_the_same_each_time_and_grows_by_adding():
    small, large = ragvet.evaluate(LABELLED, sample=10), ragvet.evaluate(LABELLED[::-1], sample=20)
    assert set(small.cases["id"]) < set(large.cases["id"])
    assert small.cases["id"].to_list() != [case["id"] for case in LABELLED[:10]]
    assert "10 cases sampled from 40" in repr(small.summary)


def test_groups_widen_the_interval():
    apart = ragvet.evaluate(LABELLED).summary.retrieval["mrr"]
    together = ragvet.evaluate([case | {"group": n % 4} for n, case in enumerate(LABELLED)]).summary.retrieval["mrr"]
    assert together.low < apart.low < apart.value == together.value


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.xlsx", "o.jsonl", "o.json", "o.parquet", "o.csv.gz"])
def test_out_writes_each_format_and_ids_never_become_formulas(cli, jsonl, name):
    from ragvet.cases.tables import read_table

    cli("eval", jsonl([LABELLED[0] | {"id": "=1+1"}, LABELLED[1] | {"id": "환불"}]), "--out", name)
    rows = [row for _, row in read_table(name, lambda column: column == "id").rows]
    assert [row["id"] for row in rows] == ["'=1+1" if "sv" in name else "=1+1", "환불"]
    assert [(float(row["mrr"]), row["cause"]) for row in rows] == [(1, "pass"), (0, "retrieval_miss")]


def test_users_text_cannot_style_or_command_the_terminal(cli, jsonl):
    cli("eval", jsonl([LABELLED[1] | {"question": "[red]hi[/oops] \x1b]0;title\x07"}]), "--name", "[bold]")
    screen = cli("show", "[bold]").out
    assert "[red]hi[/oops] ?]0;title?" in screen
    assert screen.startswith("[bold]")
    Path("ab.csv").write_text("variant,thumbs\n[/old],up\n[red]new,down\n")
    assert "[red]new" in cli("experiment", "analyze", "ab.csv").out.splitlines()[2]


def test_columns_line_up_with_korean_text(cli):
    for name in ("기준 실행", "baseline"):
        ragvet.evaluate(LABELLED, name=name)
    assert len({cell_len(line.partition("done")[0]) for line in cli("runs").out.splitlines()[1:]}) == 1
