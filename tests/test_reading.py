"""Files and frames, as people really save them, give the same cases."""

import csv
import gzip
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import ragvet
from ragvet.cases.case import Passage

pytestmark = pytest.mark.usefixtures("no_models")

ROWS = [
    {
        "id": "1",
        "question": "환불은 언제 되나요?",
        "contexts": ["환불은 5일 걸립니다.", 'It\'s a "quote", with; marks\nand a second line.'],
        "context_ids": ["10", "11"],
        "relevant_ids": ["11"],
    },
    {"id": "2", "question": "Is it open?", "contexts": ["Yes."], "context_ids": ["12"], "relevant_ids": ["12", "13"]},
]


def cases_in(source, **options):
    run = ragvet.evaluate(source, **options)
    return [replace(run.case(case_id).case, metadata={}) for case_id in run.cases["id"]]


def delimited(separator=",", above="", header=None):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([header or ROWS[0], *(row.values() for row in ROWS)])
    return above + text.getvalue()


KOREAN_HEADER = ["번호", "질문", "검색 결과", "문서 ID", "정답 문서 ID"]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\r\n\r\n" for row in ROWS)
SAVED = {
    "plain.csv": delimited().encode(),
    "korean-excel.csv": delimited(header=KOREAN_HEADER).encode("cp949"),
    "marked.CSV": delimited().encode("utf-8-sig"),
    "unicode-text.txt": delimited("\t").encode("utf-16"),
    "semicolons.csv": delimited(";", above="sep=;\n").encode(),
    "titled.csv": (delimited(above="Question\nExported on Monday,,\n\n") + ",,,,\n\n").encode(),
    "joined.tsv": (delimited("\t") + "\t".join(ROWS[0])).encode(),
    "shouting.csv": delimited(header=[" ID", "Question ", "CONTEXTS", "Context IDs", "relevant-ids"]).encode(),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "windows.jsonl": LINES.encode("utf-8-sig"),
    "lines.json": LINES.encode(),
    "array.json": json.dumps(ROWS, indent=2).encode(),
    "wrapped.json": json.dumps({"results": ROWS}).encode(),
    "columns.json": pd.DataFrame(ROWS).to_json().encode(),
    "numpy-lists.csv": pd.DataFrame(ROWS).map(lambda v: np.array(v) if type(v) is list else v).to_csv().encode(),
    "numpy-scalars.csv": pd.DataFrame(ROWS)
    .map(lambda v: list(np.array(v)) if type(v) is list else v)
    .to_csv()
    .encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_cases(name):
    Path(name).write_bytes(SAVED[name])
    assert cases_in(name) == cases_in(ROWS)


def test_the_clean_cases_are_what_was_written():
    first = cases_in(ROWS)[0]
    assert first.contexts == (Passage(ROWS[0]["contexts"][0], "10"), Passage(ROWS[0]["contexts"][1], "11"))
    assert (first.id, first.question, first.relevant_ids) == ("1", "환불은 언제 되나요?", {"11": 1})


@pytest.mark.parametrize(
    ("question", "encoding"),
    [
        ("Why don’t they ship to Zürich’s café?", "cp1252"),
        ("don’t", "cp1252"),
        ("환불?", "cp949"),
        ("똠방각하가 환불을 원합니다", "cp949"),
        ("Buë Vînâ", "utf-8"),
        ("Ã© ¤¤ §§ ±± 👍 \x1b", "utf-8"),
    ],
)
def test_a_few_characters_are_enough_to_read_the_encoding(question, encoding):
    Path("c.csv").write_bytes(f"question,context_ids,relevant_ids\n{question},a,a\n".encode(encoding))
    assert cases_in("c.csv")[0].question == question


def test_frames_and_parquet():
    pl.DataFrame(ROWS).write_parquet("cases.parquet")
    columns = pl.DataFrame(ROWS).to_dict(as_series=False)
    for source in ("cases.parquet", pl.DataFrame(ROWS), pd.DataFrame(ROWS).set_index("id"), columns, iter(ROWS)):
        assert cases_in(source) == cases_in(ROWS)


def test_a_workbook_with_a_cover_sheet_a_title_and_numeric_ids():
    with xlsxwriter.Workbook("cases.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Made for the review")
        sheet = book.add_worksheet("Cases")
        sheet.write(1, 1, "March evaluation")
        sheet.write_row(3, 1, list(ROWS[0]))
        for number, row in enumerate(ROWS):
            sheet.write_row(4 + 2 * number, 1, [int(row["id"]), *map(str, list(row.values())[1:])])
    assert cases_in("cases.xlsx") == cases_in(ROWS)
    assert ragvet.evaluate("cases.xlsx").summary.notes == ["Read the sheet 'Cases' and not: About."]


@pytest.mark.parametrize("relevant", [7, 7.0, "7.0", [7], "[7]", "3, 7", "[3 7]", {"7": 2}, "{7: 2}", np.array([7])])
def test_numeric_ids_match_string_ids(relevant):
    run = ragvet.evaluate([{"question": "q", "context_ids": ["5", "7"], "relevant_ids": relevant}])
    assert run.cases["mrr"].to_list() == [0.5]


@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "q", "retrieved_contexts": ["p"], "reference": "r", "reference_contexts": ["p"]},
        {"input": "q", "retrieval_context": ["p"], "expected_output": "r", "context": ["p"]},
        {"query": "q", "retrieved_context": [{"doc_id": "d", "text": "p"}], "gt_answer": "r", "evidence": "p"},
    ],
)
def test_other_evaluators_column_names(row):
    [case] = cases_in([row])
    assert (case.question, case.texts, case.reference, case.evidence) == ("q", ("p",), "r", ("p",))


def test_column_maps_other_names_and_the_rest_is_kept(cli, jsonl):
    file = jsonl([{"id": "a", "asked": "q", "query": "x", "context_ids": ["p"], "relevant_ids": ["p"], "team": 4}])
    cli("eval", file, "--column", "question=asked", "--name", "r")
    case = cli("show", "r", "--case", "a", "--json").json["case"]
    assert (case["question"], case["metadata"]) == ("q", {"query": "x", "team": 4})


def test_default_ids_are_stable_and_repeats_share_a_group():
    row = {"question": "same", "context_ids": ["a"], "relevant_ids": ["a"]}
    first, repeat, other = cases_in([row, row, row | {"history": [{"role": "user", "content": "Hi"}]}])
    assert (repeat.id, repeat.group) == (f"{first.id}-2", first.group)
    assert other.group != first.group
    assert cases_in([row | {"relevant_ids": ["b"]}])[0].id == first.id


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("c.csv", "prompt,answer\nq,a\n", ["row 2", "prompt, answer", "--column question="]),
        ("c.csv", "question,answer\nq,a\n,b\n", ["row 3", "column 'question'", "empty"]),
        ("c.csv", "question,answer\nq,a, and more\n", ["row 2", "3 cells", "quotes"]),
        ("c.csv", 'question,answer\nq,a\nq2,"never closed\nq3,a\n', ["row 3", "quoted cell"]),
        ("c.csv", 'question,contexts,answer\nq,"[\'cut sho",a\n', ["row 2", "column 'contexts'", "cut short"]),
        ("c.csv", "question,answer,answerable\nq,a,maybe\n", ["row 2", "column 'answerable'", "yes or no"]),
        ("c.csv", "id,question,answer\n1,q,a\n1,r,b\n", ["row 3", "row 2", "unique"]),
        ("c.csv", "question,response,output\nq,a,b\n", ["'response' and 'output'", "--column answer="]),
        ("c.csv", "question,answer,answer\nq,a,b\n", ["row 1", "two columns"]),
        ("c.csv", "question,bot_reply\nq,a\n", ["nothing to score", "bot_reply"]),
        ("c.csv", "", ["no cases"]),
        ("c.jsonl", '{"question": "q", "answer": "a"}\n{"question": \n', ["row 2", "one JSON object"]),
        ("c.jsonl", '{"question": "q", "contexts": ["a"], "context_ids": [1, 2]}', ["2 ids for 1 passages"]),
        ("c.jsonl", '{"question": "q", "answer": {"text": "a"}}', ["column 'answer'", "expected text"]),
        ("c.jsonl", '{"question": "q", "x": ' + "[" * 5000 + "]" * 5000 + "}", ["row 1", "recursion limit"]),
        ("c.xlsx", "not a workbook", ["workbook"]),
        ("c.parquet", "not parquet", ["Parquet"]),
        ("c.csv.gz", "not gzip", ["cannot be read"]),
        ("c.pdf", "", [".jsonl"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_the_place_and_the_cure(cli, name, content, expected):
    Path(name).write_text(content)
    outcome = cli("eval", name, "--json", code=2)
    assert [part for part in (name, *expected) if part not in outcome.err] == []
    assert outcome.out == ""
    assert not Path(".ragvet").exists()


def test_wrong_options_are_refused_before_any_work(cli, jsonl):
    file = jsonl([{"question": "q", "answer": "a"}])
    assert "Did you mean answer=x" in cli("eval", file, "--column", "anser=x", code=2).err
    assert "no column 'x'" in cli("eval", file, "--column", "answer=x", code=2).err
    assert "overwritten" in cli("eval", file, "--out", file, code=2).err
    assert "no folder" in cli("eval", file, "--out", "missing/out.csv", code=2).err
    assert "not a measure" in cli("eval", file, "-m", "ndcg@0", code=2).err
    assert "No such file" in cli("eval", "missing.csv", code=2).err
    Path("ragvet.toml").write_text("judg = 'local'")
    assert "'judg': there is no such setting" in cli("eval", file, code=2).err
