"""Ranking measures, from cases and from TREC and BEIR files."""

import gzip
import json
import random
from pathlib import Path

import polars as pl
import pytest
import pytrec_eval

import ragvet
from ragvet.retrieval import trec_files

pytestmark = pytest.mark.usefixtures("no_models")

DATA = Path(__file__).parent.parent.parent / "shared/data"
TREC_NAMES = {"mrr": "recip_rank", "map": "map", "ndcg": "ndcg"} | {
    f"{ours}@{k}": f"{theirs}_{k}"
    for ours, theirs in {"recall": "recall", "precision": "P", "ndcg": "ndcg_cut", "map": "map_cut"}.items()
    for k in (5, 10, 100)
}
TREC_NAMES |= {f"hit_rate@{k}": f"success_{k}" for k in (1, 5, 10)}
QRELS = "q1 0 a 1\nq1 0 b 0\nq2 0 c 2\n"
RUN = "q1 Q0 b 1 2.0 t\nq1 Q0 a 2 1.0 t\nq2 Q0 c 1 0.5 t\n"


def score_files(cli, qrels, run, *options):
    cli("retrieval", qrels, run, "-m", ",".join(TREC_NAMES), "--out", "scores.jsonl", *options)
    return {row.pop("id"): row for row in pl.read_ndjson("scores.jsonl").to_dicts()}


def random_collection(seed, scores):
    chance = random.Random(seed)
    documents = [f"d{number}" for number in range(chance.choice([8, 40, 150]))]

    def some():
        return chance.sample(documents, chance.randint(1, len(documents)))

    qrels = {f"q{n}": {doc: chance.choice([0, 0, 1, 1, 2, 3]) for doc in some()} for n in range(12)}
    return qrels, {query: {doc: scores(chance) for doc in some()} for query in qrels}


def expected(qrels, run, level=1):
    families = {name.rstrip("_0123456789") for name in TREC_NAMES.values()}
    found = pytrec_eval.RelevanceEvaluator(qrels, families, relevance_level=level).evaluate(run)
    return {q: pytest.approx({ours: row[theirs] for ours, theirs in TREC_NAMES.items()}) for q, row in found.items()}


@pytest.mark.parametrize("seed", range(25))
def test_files_agree_with_pytrec_eval_with_ties_in_any_line_order(cli, monkeypatch, seed):
    monkeypatch.setattr(trec_files, "BLOCK", 2000)
    qrels, run = random_collection(seed, lambda chance: chance.randint(-12, 12) / 4 * chance.choice([1, -1]))
    lines = [f"{query} Q0 {doc} 0 {score} t\n" for query, docs in run.items() for doc, score in docs.items()]
    random.Random(seed).shuffle(lines)
    Path("run").write_text("".join(lines))
    Path("qrels").write_text("".join(f"{q} 0 {d} {g}\n" for q, docs in qrels.items() for d, g in docs.items()))
    level = 1 + seed % 2
    assert score_files(cli, "qrels", "run", "--min-grade", level) == expected(qrels, run, level)


@pytest.mark.parametrize("seed", range(10))
def test_cases_agree_with_pytrec_eval(seed):
    qrels, run = random_collection(seed, lambda chance: chance.random())
    cases = [
        {"id": q, "question": q, "relevant_ids": qrels[q], "context_ids": sorted(docs, key=docs.get, reverse=True)}
        for q, docs in run.items()
    ]
    rows = ragvet.evaluate(cases, measures=list(TREC_NAMES)).cases.select("id", *TREC_NAMES).to_dicts()
    assert {row.pop("id"): row for row in rows} == expected(qrels, run)


@pytest.mark.skipif(not DATA.exists(), reason="trec_eval's reference outputs are not beside the checkout")
@pytest.mark.parametrize(
    ("qrels", "run", "output", "level"),
    [
        ("qrels.test", "results.test", "out.test.aq", 1),
        ("qrels.test", "results.trunc", "out.test.aqc", 1),
        ("qrels.rel_level", "results.test", "out.test.aql", 2),
    ],
)
def test_trec_evals_own_outputs(cli, qrels, run, output, level):
    folder = DATA / "trec_eval"
    ours = score_files(cli, folder / qrels, folder / run, "--min-grade", level)
    theirs = {tuple(line.split()[:2]): line.split()[2] for line in (folder / output).read_text().splitlines()}
    for measure, name in TREC_NAMES.items():
        values = {query: row[measure] for query, row in ours.items()}
        values["all"] = sum(values.values()) / len(values)
        assert {q: f"{v:.4f}" for q, v in values.items()} == {q: theirs.get((name, q), "0.0000") for q in values}


@pytest.mark.skipif(not DATA.exists(), reason="the TREC Deep Learning runs are not beside the checkout")
def test_published_trec_dl_figures(cli):
    published = {"bm25": 0.5058, "bm25_rm3": 0.5216, "d_bert_kd_tasb": 0.7210, "open_ai_ada2": 0.7035}
    for name, figure in (published | {"splade_p_p_ensemble_distil": 0.7308}).items():
        files = DATA / "trec_dl/qrels.dl19-passage.txt", DATA / f"trec_dl/run.dl19.{name}.txt"
        assert round(cli("retrieval", *files, "--json").json["retrieval"]["ndcg@10"]["value"], 4) == figure


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run", RUN.replace(" ", " \t ").replace("\n", " \r\n\r\n ").encode()),
        ("run", ("# a comment\n" + RUN.rstrip()).encode("utf-16")),
        ("run", RUN.encode("utf-8-sig")),
        ("run.gz", gzip.compress(RUN.encode())),
        ("run.json", json.dumps({"q1": {"a": 1, "b": 2}, "q2": {"c": 0.5}}).encode()),
        ("run.tsv", b"query-id\tcorpus-id\tscore\nq1\ta\t1\nq1\tb\t2\nq2\tc\t1\n"),
        ("qrels.tsv", b"query-id\tcorpus-id\tscore\nq1\ta\t1\nq2\tc\t2\nq2\tc\t2\n"),
        ("qrels.txt", b'"score";"query-id";"corpus-id";"note"\r"1";"q1";"a";"x y"\r"2";"q2";"c";""\r'),
        ("qrels.csv", b"Judgements\nquery_id,doc_id,relevance\nq1,a,1\nq2,c,2\n"),
    ],
)
def test_other_spellings_of_the_files(cli, name, content):
    Path("clean-qrels").write_text(QRELS)
    Path("clean-run").write_text(RUN)
    Path(name).write_bytes(content)
    files = (name, "clean-run") if name.startswith("qrels") else ("clean-qrels", name)
    assert cli("retrieval", *files, "--json").json["retrieval"]["mrr"]["value"] == 0.75


def test_what_could_skew_the_mean_is_reported(cli):
    Path("qrels").write_text(QRELS)
    Path("run").write_text("q1 Q0 a 1 1 t\nq1 Q0 b 2 1 t\nq1 Q0 a 3 0 t\nq9 Q0 a 1 1 t\n")
    outcome = cli("retrieval", "qrels", "run", "--json")
    assert outcome.json["retrieval"]["mrr"]["value"] == 0.25
    for note in ("no results, scored zero: 1", "no judgements, left out: 1", "highest counts: 1", "does: 1"):
        assert note in outcome.err


def test_scores_that_differ_only_in_double_precision_are_not_tied(cli):
    Path("qrels").write_text("q 0 a 1\n")
    Path("run").write_text("q Q0 a 1 1.00000000002 t\nq Q0 b 2 1.00000000001 t\n")
    outcome = cli("retrieval", "qrels", "run", "--json")
    assert (outcome.json["retrieval"]["mrr"]["value"], outcome.err) == (1, "")


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        (QRELS, RUN + "\nq2 Q0 d 2 high t\n", "run, line 5, column 5"),
        (QRELS, RUN + "q2 Q0 d 2 nan t\n", "run, line 4"),
        (QRELS, RUN + "q2 Q0 d\n", "run, line 4"),
        (QRELS + "q1 0 a 2\n", RUN, "document a two grades for query q1"),
        (RUN, QRELS, "The qrels come first"),
        (QRELS, "q1 a 1\n", "3 fields"),
        (QRELS, "\n", "no rows"),
    ],
)
def test_bad_files_are_refused(cli, qrels, run, message):
    Path("qrels").write_text(qrels)
    Path("run").write_text(run)
    assert message in cli("retrieval", "qrels", "run", code=2).err


def scores(**case):
    return ragvet.evaluate([{"question": "q", **case}]).cases.row(0, named=True)


def test_a_repeated_result_counts_once():
    row = scores(context_ids=["a", "a"], relevant_ids=["a"])
    assert (row["ndcg@10"], row["map"], row["precision@10"]) == (1, 1, 0.1)


def test_labels_may_name_documents():
    chunks = [{"id": f"c{number}", "doc_id": doc} for number, doc in enumerate("xxyy")]
    row = scores(contexts=chunks, relevant_ids=["y", "z"])
    assert (row["mrr"], row["recall@10"]) == (0.5, 0.5)


@pytest.mark.parametrize(
    ("contexts", "reciprocal_rank"),
    [
        (["Other.", "Note: REFUNDS are paid\nwithin 5 days - always"], 1 / 2),
        (["within 5 days. More text.", "Other.", "Earlier text. Refunds are paid"], 1 / 3),
        (["Earlier text. Refunds are paid within", "are paid within 5 days. More text."], 1 / 2),
        (["Earlier text. Refunds are paid", "Other."], 0),
        (["Refunds are paid within 15 days."], 0),
    ],
)
def test_evidence_survives_rechunking_but_not_a_changed_fact(contexts, reciprocal_rank):
    assert scores(contexts=contexts, evidence="Refunds are paid within 5 days.")["mrr"] == reciprocal_rank


def test_one_passage_with_two_pieces_of_evidence_is_a_perfect_ranking():
    row = scores(
        contexts=["환불은 5일 걸립니다. 배송은 무료입니다."], evidence=["환불은 5일 걸립니다", "배송은 무료입니다"]
    )
    assert (row["recall@1"], row["ndcg@3"], row["map"], row["precision@1"]) == (1, 1, 1, 1)


def test_no_results_scores_zero_and_no_labels_is_unscored():
    run = ragvet.evaluate(
        [
            {"question": "a", "context_ids": ["x"], "relevant_ids": []},
            {"question": "b", "context_ids": [], "relevant_ids": ["x"]},
            {"question": "c", "context_ids": ["x"], "relevant_ids": ["x"]},
        ]
    )
    recall = run.summary.retrieval["recall@10"]
    assert (recall.value, recall.scored, recall.unscored) == (0.5, 2, {"not_applicable": 1})
    assert run.cases["cause"].to_list() == ["undiagnosed", "retrieval_miss", "pass"]
    assert "retrieved nothing" in run.summary.notes[0]


def test_labels_that_match_nothing_are_a_likely_mismatch(cli, jsonl):
    file = jsonl([{"question": "q", "context_ids": ["chunk-1"], "relevant_ids": ["1"]}])
    assert "Likely mismatch" in cli("eval", file).out
    Path("qrels").write_text("q1 0 doc-a 1\n")
    Path("run").write_text(RUN)
    assert "Likely mismatch" in cli("retrieval", "qrels", "run").err
