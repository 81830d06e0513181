"""Tracing retrieval misses through a corpus, and the slices that fail most."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

import ragvet
from ragvet.stats.slices import worse_slices

TEXTS = {
    "refund": "Refunds are paid within five business days.",
    "cut-1": "Groups are welcome. A group booking needs a written request at",
    "cut-2": "least seven days before the outing. Thank you.",
    "hours": "Stations are open from five in the morning to midnight.",
    "헬멧": "헬멧은 시청 대여소에서 무료로 빌릴 수 있습니다.",
}
CORPUS = [{"id": name, "text": text, "doc_id": name.partition("-")[0]} for name, text in TEXTS.items()]
MISSES = {
    "ranking": ("When are refunds paid?", TEXTS["refund"], ["refund"], None),
    "query_rewrite": ("헬멧은 어디에서 빌리나요?", TEXTS["헬멧"], ["헬멧"], "stations open"),
    "chunking": (
        "How early must a group booking be requested?",
        "A group booking needs a written request at least seven days before the outing.",
        ["cut-1", "cut-2"],
        None,
    ),
    "not_indexed": ("How much is a child seat?", "A child seat costs $3 a day.", ["seat"], None),
}


def case_for(detail, label):
    question, sentence, ids, rewritten = MISSES[detail]
    case = {"id": detail, "question": question, "rewritten_query": rewritten, "contexts": [CORPUS[3]]}
    return case | {"evidence": {"evidence": sentence}, "ids": {"relevant_ids": ids}}.get(
        label, {"reference": sentence, "answer": "I don't know."}
    )


@pytest.mark.parametrize("label", ["evidence", "ids", "reference"])
def test_each_sub_cause_is_found_from_each_kind_of_label(request, label):
    if label != "reference":
        request.getfixturevalue("no_models")
    rows = ragvet.evaluate([case_for(detail, label) for detail in MISSES], corpus=CORPUS).cases
    assert rows["cause_detail"].to_list() == list(MISSES)
    assert rows["cause_chunk"].to_list() == ["refund", "헬멧", "cut-1", None]
    assert "request at | least seven" in rows["cause_evidence"][2]
    assert "With BM25" in rows["cause_evidence"][1]


@pytest.mark.parametrize(("returned", "detail"), [(["헬멧"], "query_rewrite"), (["hours"], "ranking")])
def test_the_users_retriever_decides_whether_the_rewrite_is_to_blame(cli, jsonl, system_module, returned, detail):
    system_module(f"async def search(query):\n    return {returned!a}\n")
    files = jsonl([case_for("query_rewrite", "evidence")]), "--corpus", jsonl(CORPUS, "corpus.jsonl")
    assert (
        cli("eval", *files, "--retriever", "system:search", "--name", "r", "--json").json["causes"][0]["detail"]
        == detail
    )
    assert "your retriever" in cli("show", "r", "--case", "query_rewrite").out


def test_without_a_corpus_or_with_other_ids_the_detail_is_unknown():
    [cause] = ragvet.evaluate([case_for("ranking", "ids")]).summary.causes
    assert (cause.detail, "--corpus" in cause.next_step) == ("unknown", True)
    renamed = [chunk | {"id": f"new-{n}", "doc_id": None} for n, chunk in enumerate(CORPUS)]
    assert ragvet.evaluate([case_for("ranking", "ids")], corpus=renamed).cases["cause_detail"][0] == "unknown"


def test_a_corpus_without_text_is_refused(cli, jsonl):
    files = jsonl([case_for("ranking", "ids")]), "--corpus", jsonl([{"id": 1, "body": "x"}], "corpus.jsonl")
    assert "corpus.jsonl, row 1: no column holds the text" in cli("eval", *files, code=2).err


def test_a_fix_recovers_only_the_cases_that_would_pass_the_later_tests(llm):
    def case(n):
        passages = ["Unrelated."] if n < 10 else ["It is blue."]
        return {"id": n, "question": f"q{n}", "contexts": passages, "answer": "It is red." if n % 2 else "It is blue."}

    causes = ragvet.evaluate(map(case, range(50))).summary.causes
    assert [(c.cause, c.cases, c.recoverable) for c in causes] == [("unfaithful", 20, 20), ("retrieval_miss", 10, 5)]


def test_only_a_slice_that_is_really_worse_is_named():
    def case(n):
        fails = n % 10 == 9 or (n < 40 and n % 4 > 0)
        tags = ["billing"] * (n < 40) + ["rare"] * (n in (49, 50)) + [f"team {n % 3}"]
        return {"question": f"q{n}", "tags": tags, "context_ids": ["a"], "relevant_ids": ["b" if fails else "a"]}

    summary = ragvet.evaluate(map(case, range(200))).summary
    assert [(s.tag, s.causes) for s in summary.slices if s.worse] == [("billing", {"retrieval_miss": 0.75})]
    assert "tag billing fails 75%" in repr(summary)


def test_slices_agree_with_fishers_test_and_rarely_raise_false_alarms():
    chance, groups, alarms = np.random.default_rng(0), np.arange(200), 0
    for _ in range(200):
        failed, tags = chance.random(200) < 0.3, chance.integers(0, 8, 200)
        alarms += bool(worse_slices(failed, {tag: tags == tag for tag in range(8)}, groups))
        table = [[(side & failed).sum(), (side & ~failed).sum()] for side in (tags == 0, tags != 0)]
        assert bool(worse_slices(failed, {0: tags == 0}, groups)) == (fisher_exact(table, "greater").pvalue <= 0.05)
    assert alarms <= 14


@pytest.mark.parametrize("passage", [{"id": "cut-1", "text": TEXTS["cut-1"]}, TEXTS["cut-1"], CORPUS[1]])
def test_the_right_document_does_not_excuse_a_chunk_that_cuts_the_answer(passage):
    case = {"question": "Are groups welcome?", "contexts": [passage], "answer": "Groups are welcome."}
    case |= {"relevant_ids": ["cut"], "reference": f"Groups are welcome. {MISSES['chunking'][1]}"}
    [row] = ragvet.evaluate([case], corpus=CORPUS).cases.to_dicts()
    assert (row["recall@1"], row["cause"], row["cause_detail"]) == (1, "retrieval_miss", "chunking")


def test_the_corpus_is_not_asked_for_once_it_has_been_given():
    renamed = [chunk | {"id": f"new-{n}", "doc_id": None} for n, chunk in enumerate(CORPUS)]
    [cause] = ragvet.evaluate([case_for("ranking", "ids")], corpus=renamed).summary.causes
    assert (cause.detail, "--corpus" in cause.next_step) == ("unknown", False)
