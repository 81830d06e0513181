"""Several judges, and pairwise judging."""

import pytest
from mock_llm import completion, error

import ragvet

PANEL = ("gpt-a", "claude-b", "qwen-c")
CASE = {"id": "c", "question": "What colour?", "contexts": ["It is blue."], "answer": "It is red."}
LENIENT = {
    "sentences": [{"n": 1, "claims": [{"claim": "x", "passages": [1], "verdict": "supported"}]}],
    "declines": False,
}


def behave(llm, lenient=(), broken=()):
    def fault(request):
        if request.body["model"] in broken:
            return completion("Hmm.")
        return completion(LENIENT) if request.kind == "grounding" and request.body["model"] in lenient else None

    llm.fault = fault


def test_a_panel_averages_scores_votes_on_verdicts_and_shows_the_majoritys_claims(llm):
    llm.configure(names=PANEL)
    behave(llm, lenient=["gpt-a"])
    report = ragvet.evaluate([CASE]).case("c")
    assert (report.row["faithfulness"], report.row["faithful"]) == (pytest.approx(1 / 3), False)
    assert [verdict for _, verdict in report.claims] == ["unsupported"]
    assert report.votes["gpt-a"]["faithful"] > 0.5


@pytest.mark.parametrize("names", [PANEL[:2], PANEL[1::-1]])
def test_a_tie_goes_to_review_and_a_label_settles_it(llm, names):
    llm.configure(names=names)
    behave(llm, lenient=["gpt-a"])
    run = ragvet.evaluate([CASE])
    assert run.cases.select("faithful", "cause", "cause_detail").row(0) == (None, "undiagnosed", "review")
    assert run.summary.rates["faithful"].unscored == {"review": 1}
    assert ragvet.add_labels(run, [{"id": "c", "faithful": "no"}]).run.cases["cause"][0] == "unfaithful"


@pytest.mark.parametrize(("broken", "status"), [(PANEL[:1], "scored"), (PANEL[:2], "judge_failed")])
def test_a_failed_judge_is_a_missing_vote_with_a_quorum(llm, broken, status):
    llm.configure(names=PANEL)
    behave(llm, broken=broken)
    row = ragvet.evaluate([CASE]).cases.row(0, named=True)
    assert (row["faithfulness_status"], row["cause"]) == (status, "unfaithful" if status == "scored" else "undiagnosed")


def test_a_panel_goes_on_when_one_judge_is_down(llm, cli, jsonl):
    llm.configure(names=PANEL)
    llm.fault = lambda request: error(401) if request.body["model"] == "qwen-c" else None
    assert "qwen-c" in cli("eval", jsonl([CASE]), "--json").json["notes"][0]


def test_a_judge_votes_on_its_own_family_only_when_no_other_can(llm):
    llm.configure(names=PANEL[:2])
    behave(llm, lenient=["gpt-a"])
    own = [CASE | {"model": "openai/GPT-4o-mini"}]
    assert ragvet.evaluate(own).cases["faithful"][0] is False
    assert ragvet.evaluate(own, judge="gpt-a").cases["faithful"][0] is True


def test_a_comparison_leaves_out_both_runs_families(llm):
    llm.configure(names=PANEL)
    behave(llm, lenient=PANEL[:2])
    runs = [ragvet.evaluate([CASE | {"model": model}]) for model in ("gpt-4o", "claude-sonnet")]
    assert runs[0].cases["faithfulness"][0] == 0.5
    change = ragvet.compare(*runs).generation["faithfulness"]
    assert (change.baseline, change.candidate) == (0, 0)


def test_learned_weights_replace_a_majority_that_labels_show_to_be_wrong(llm):
    llm.configure(names=PANEL)
    behave(llm, lenient=PANEL[:2])
    cases = [
        CASE | {"id": n, "question": f"q{n}", "answer": "It is red." if n % 2 else "It is blue."} for n in range(60)
    ]
    run = ragvet.evaluate(cases)
    assert run.summary.rates["faithful"].value == 1
    run = ragvet.add_labels(run, [{"id": n, "faithful": n % 2 == 0} for n in range(40)]).run
    assert run.cases["faithful"].to_list() == [n % 2 == 0 for n in range(60)]
    assert ragvet.audit(run).arbitration == {
        "faithful": "learned weights",
        "relevant": "majority",
        "complete": "majority",
    }


@pytest.mark.parametrize("biased", [False, True])
def test_pairs_are_judged_without_names_in_both_orders_and_the_audit_finds_position_bias(llm, cli, biased):
    for name, answer in (("old-run", "It is blue, as far as I know."), ("new-run", "It is blue.")):
        ragvet.evaluate(
            [CASE | {"id": n, "question": f"q{n}", "answer": answer, "model": "llama"} for n in range(20)], name=name
        )
    llm.requests.clear()
    llm.fault = lambda request: completion({"reason": "", "winner": "first"}) if biased else None
    found = cli("compare", "old-run", "new-run", "--pairwise", "mock", "--json").json["preference"]
    assert (found["wins"], found["ties"], found["losses"]) == ((0, 20, 0) if biased else (20, 0, 0))
    assert [set(request.data) for request in llm.requests] == [{"question", "first", "second"}] * 40
    assert cli("audit", "new-run", "--json").json["judges"][0]["biases"]["position"]["found"] is biased
