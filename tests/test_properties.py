"""What holds for any input: readers give back what was written, and statistics keep their symmetries."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ragvet
from ragvet.cases import cells
from ragvet.cases.read import read_cases
from ragvet.cases.times import moment
from ragvet.online.masking import Masker
from ragvet.report.files import write_cases
from ragvet.settings import LiveSettings
from ragvet.stats.estimates import estimate_mean
from ragvet.stats.sequential import Cells, contrast

quickly = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
TEXTS = st.text(st.sampled_from("ab가나é,;\t\"'\n[]{}\\ 1."), max_size=20).map(lambda text: f"Q{text}?")
ROWS = st.lists(
    st.fixed_dictionaries({"question": TEXTS, "answer": TEXTS, "contexts": st.lists(TEXTS, max_size=3)}),
    min_size=1,
    max_size=4,
)
SHARES = st.lists(st.floats(0, 1), min_size=1, max_size=40).map(np.array)


@pytest.mark.parametrize("name", ["c.jsonl", "c.json.gz", "c.csv", "c.tsv", "c.xlsx", "c.parquet"])
@quickly
@given(rows=ROWS)
def test_cases_survive_every_format(name, rows):
    cases = list(read_cases(rows, {})[0])
    write_cases(cases, Path(name))
    assert list(read_cases(name, {})[0]) == cases


@pytest.mark.parametrize("name", ["c.jsonl", "c.json", "c.csv", "c.xlsx", "c.parquet", "c.csv.gz"])
@quickly
@given(start=st.sampled_from([b"", b"question,contexts\n", b'{"question": ', b"\xff\xfe"]), rest=st.binary(max_size=40))
def test_any_bytes_are_cases_or_a_clear_error(name, start, rest):
    Path(name).write_bytes(start + rest)
    try:
        cases, _ = read_cases(name, {})
    except ragvet.InputError as error:
        assert name in str(error)
    else:
        assert all(case.question for case in cases)


@quickly
@given(st.lists(TEXTS, max_size=4))
def test_a_list_reads_the_same_as_python_or_numpy_printed_it(texts):
    assert cells.passages(str(texts)) == cells.passages(str(np.array(texts))) == cells.passages(texts)


@quickly
@given(
    st.integers(10**9, 3 * 10**9),
    st.sampled_from(
        ["%FT%TZ", "%Y%m%d%H%M%S", "%Y/%m/%d %T", "%d %b %Y %T", "%B %d, %Y %I:%M:%S %p", "%Y. %m. %d. %T"]
    ),
)
def test_a_time_reads_the_same_in_any_spelling(seconds, form):
    assert moment(datetime.fromtimestamp(seconds, UTC).strftime(form)) == moment(seconds * 1000) == seconds


@quickly
@given(st.text("0123456789-/:. TZ+년월일시오후e", max_size=24))
def test_any_text_is_a_time_or_a_clear_error(text):
    with suppress(ValueError):
        assert 0 < moment(text) < 4e9


@quickly
@given(TEXTS, st.from_regex(r"010[- .]?[0-9]{4}[- .]?[0-9]{4}|[a-z.]{1,9}@[a-z]{1,9}\.com", fullmatch=True))
def test_a_detail_is_masked_wherever_it_stands(text, detail):
    masked = Masker(LiveSettings())(f"{text}{detail}{text[-1]}", "salt")
    assert masked.startswith(text)
    assert detail not in masked


@quickly
@given(SHARES, st.integers(1, 5), st.floats(0.1, 100))
def test_an_interval_holds_its_mean_and_mirrors_with_it(values, size, weight):
    groups = np.arange(len(values)) // size
    plain, mirrored = estimate_mean(values, groups), estimate_mean(1 - values, groups)
    assert 0 <= plain.low <= plain.value <= plain.high <= 1
    assert mirrored.value == pytest.approx(1 - plain.value)
    assert estimate_mean(values, groups, weights=np.full(len(values), weight)).value == pytest.approx(plain.value)


@quickly
@given(st.integers(0, 10**6), st.floats(-5, 5))
def test_a_contrast_flips_with_its_arms_and_ignores_what_moves_a_whole_stage(seed, shift):
    chance = np.random.default_rng(seed)
    users, stages, treated = np.arange(200), chance.integers(0, 3, 200), chance.random(200) < 0.4
    totals, counts = chance.random(200), chance.integers(1, 4, 200) * 1.0
    plain, flipped, moved = (
        contrast(Cells(users, stages, arms, sums, counts), is_rate=False)
        for arms, sums in ((treated, totals), (~treated, totals), (treated, totals + shift * stages * counts))
    )
    assert plain.cautious >= plain.error > 0
    assert flipped.bounds() == pytest.approx((-plain.bounds()[1], -plain.bounds()[0]))
    assert moved.bounds() == pytest.approx(plain.bounds())


@pytest.mark.parametrize("name", ["c.csv", "c.xlsx"])
def test_text_in_a_sheet_never_becomes_a_formula(name):
    questions = ["=1+1", "+SUM(A1)", "-2+3*cmd", "@SUM(A1)", "{=1+1}"]
    run = ragvet.evaluate([{"question": q, "context_ids": ["a"], "relevant_ids": ["a"]} for q in questions])
    ragvet.next_labels(run, 5, name)
    if name == "c.csv":
        assert sorted(pl.read_csv(name)["question"]) == sorted(q if q[0] == "{" else f"'{q}" for q in questions)
    else:
        with ZipFile(name) as book:
            assert b"<f" not in book.read("xl/worksheets/sheet1.xml").replace(b"<formula", b"")


@quickly
@given(st.integers(-(10**9), 10**9))
def test_a_number_reads_the_same_in_either_convention(cents):
    english = f"{cents / 100:,.2f}"
    assert cells.number(english) == cells.number(english.translate(str.maketrans(",.", ".,"))) == cents / 100
