"""Comparing runs, the gate, and using both in CI."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from mock_llm import completion, error

import ragvet

COUNT = 100
REFUSAL = {"answer": "Sorry, I cannot say."}


def make_run(name, count=COUNT, change=None, upto=0, ending="", **options):
    """A perfect run, but for a change to its first `upto` cases, or an ending on every answer."""
    cases = [
        {
            "id": n,
            "question": f"q{n}",
            "contexts": [f"It is {n}."],
            "answer": f"It is {n}.{ending}",
            "evidence": f"It is {n}.",
        }
        for n in range(count)
    ]
    return ragvet.evaluate([case | (change if case["id"] < upto else {}) for case in cases], name=name, **options)


@pytest.fixture
def base(llm):
    return make_run("base", system={"temperature": 0})


def test_compare_says_what_broke_and_which_layer_moved(base, cli):
    make_run("new", change={"answer": "It is wrong."}, upto=20, system={"temperature": 1})
    found = cli("compare", "base", "new", "--json").json
    assert (found["moved"], found["same_passages"], found["settings"]) == (
        ["generation"],
        True,
        {"temperature": ["0", "1"]},
    )
    difference = found["rates"]["faithful"]["difference"]
    assert difference["low"] < difference["value"] == -0.2 < difference["high"] < 0
    assert found["causes"]["unfaithful"]["candidate"] == 0.2
    assert (len(found["broken"]), found["broken"][0]) == (
        20,
        {"id": "0", "was": "pass", "now": "unfaithful/unsupported"},
    )
    assert "Newly fixed, 20" in cli("compare", "new", "base").out


@pytest.mark.parametrize(
    ("change", "upto", "verdict", "code"),
    [
        (None, 0, "pass", 0),
        ({"answer": "It is wrong."}, 3, "inconclusive", 3),
        ({"answer": "It is wrong."}, 15, "fail", 1),
        ({"contexts": ["Unrelated."]}, 15, "fail", 1),
        (REFUSAL, 15, "fail", 1),
        ({"answer": "Happy to help!"}, 15, "fail", 1),
        ({"answer": None, "error": "timed out"}, 15, "fail", 1),
        ({"contexts": None}, 15, "fail", 1),
        ({"answer": "It is wrong.", "must_pass": True}, 1, "fail", 1),
    ],
)
def test_verdicts_and_exit_codes(base, cli, change, upto, verdict, code):
    make_run("new", change=change, upto=upto)
    found = cli("gate", "base", "new", "--json", code=code).json
    assert (found["verdict"], found["points"]) == (verdict, "the judge's")
    assert found["reasons"]


def test_an_inconclusive_verdict_says_what_would_settle_it(base):
    new = make_run("new", change={"answer": "It is wrong."}, upto=2)
    check = next(check for check in ragvet.gate(base, new).checks if check.name == "faithful")
    assert check.cases_needed > COUNT
    assert ragvet.gate(base, new, margin=check.decidable_margin + 0.001).verdict == "pass"
    assert ragvet.gate(base, new, margin=check.decidable_margin - 0.001).verdict == "inconclusive"


@pytest.mark.parametrize(("upto", "verdict"), [(6, "inconclusive"), (30, "evaluator_down")])
def test_a_candidate_cannot_pass_by_failing_to_be_judged(llm, base, upto, verdict):
    llm.fault = lambda request: completion("Hmm.") if "poison" in str(request.data) else None
    assert ragvet.gate(base, make_run("new", change={"answer": "It is poison."}, upto=upto)).verdict == verdict


def test_a_candidate_cannot_pass_by_dropping_cases(base, cli):
    make_run("new", count=90)
    assert "the 90 that they share with --shared" in cli("gate", "base", "new", code=2).err
    assert "lacks 10" in cli("gate", "base", "new", "--shared", code=3).out
    make_run("relabelled", change={"evidence": "It is"}, upto=5)
    assert "labels changed" in cli("compare", "base", "relabelled", code=2).err


def test_trading_refusals_for_inventions_fails(llm):
    runs = (make_run(name, change=change, upto=30) for name, change in (("a", REFUSAL), ("b", {"answer": "It is x."})))
    result = ragvet.gate(*runs)
    assert (result.verdict, "not_unfaithful" in result.reasons[0]) == ("fail", True)


def test_a_candidate_that_stops_citing_fails(base):
    citing = make_run("citing", change={"answer": "It is [1]."}, upto=COUNT)
    assert ragvet.gate(citing, make_run("silent", change={"answer": "It is."}, upto=COUNT)).verdict == "fail"


def test_a_candidate_cannot_pass_on_less_than_the_baseline_faced(llm):
    criteria = {"criteria": {"no_advice": "gives no advice"}}
    base = make_run("base", **criteria)
    assert "metric no_advice" in ragvet.gate(base, make_run("spared")).reasons[0]
    llm.fault = lambda request: completion("Hmm.") if request.kind == "criteria" else None
    assert ragvet.gate(base, make_run("new", ending=" Happy to help!", **criteria)).verdict == "evaluator_down"
    sampled = make_run("sampled", change={"must_pass": True}, upto=COUNT, sample=80)
    assert "20 must-pass" in ragvet.gate(sampled, sampled).reasons[0]


def test_a_panel_that_lost_a_judge_is_not_the_same_judge(llm):
    llm.configure(names=["a", "b"])
    base = make_run("base", count=20)
    llm.fault = lambda request: error(401) if request.body["model"] == "a" else None
    assert ragvet.gate(base, make_run("new", 20, ending=" Happy to help!")).verdict == "evaluator_down"


def test_a_later_export_of_a_resumed_run_is_not_taken_for_the_earlier(llm):
    llm.fault = lambda request: completion("Hmm.")
    make_run("base", count=2).export("early.json")
    llm.fault = lambda request: None
    make_run("base", count=2).export("late.json")
    assert [ragvet.load_run(name).summary.judge_failed for name in ("early.json", "late.json")] == [2, 0]


def test_different_judges_are_refused(llm, base, cli):
    llm.configure(names=["other"])
    make_run("new", count=2)
    assert "different judges" in cli("compare", "base", "new", "--shared", code=2).err


def test_rules_and_custom_metrics_are_gated(llm, cli):
    options = {"criteria": {"no_advice": "gives no advice"}, "metrics": {"size": lambda case, _: len(case.answer)}}
    base = make_run("base", **options)
    advising = make_run("new", change={"answer": "Happy to sue."}, upto=30, **options)

    def failed():
        return {check.name for check in ragvet.gate(base, advising).checks if check.outcome == "fail"}

    def size_is_marked():
        ragvet.compare(base, advising, html="c.html")
        return re.search(r'>size</th>.*?class="badge (\w+)', Path("c.html").read_text("utf-8"), re.DOTALL)[1]

    assert (failed() & {"no_advice", "size"}, size_is_marked()) == ({"no_advice"}, "good")
    llm.configure('[gate]\nlower_is_better = ["size"]\nmargins = {no_advice = 0.5}\nfloors = {complete = 0.9}')
    assert failed() & {"no_advice", "size", "floor complete"} == {"size", "floor complete"}
    assert size_is_marked() == "bad"
    llm.configure("[gate]\nfloors = {faithfullness = 0.9}")
    assert "no metric 'faithfullness'" in cli("gate", "base", "new", code=2).err


def test_labels_on_both_runs_put_the_difference_in_peoples_points(base):
    new = make_run("new", change={"answer": "It is"}, upto=40)
    assert ragvet.compare(base, new).rates["faithful"].difference.value == 0
    ragvet.add_labels(base, [{"id": n, "faithful": True} for n in range(0, COUNT, 2)], random=True)
    ragvet.add_labels(new, [{"id": n, "faithful": n >= 40} for n in range(0, COUNT, 2)], random=True)
    result = ragvet.gate(base, new)
    change = result.comparison.rates["faithful"]
    assert change.difference.value == pytest.approx(-0.4, abs=0.05)
    assert (change.by_people, result.points.startswith("people's for faithful")) == (True, True)


def test_an_exported_run_is_whole_in_an_empty_store(llm, request, cli):
    ragvet.add_labels(make_run("base"), [{"id": n, "faithful": n % 4 > 0} for n in range(40)], random=True)
    expected = cli("show", "base", "--json").json
    cli("export", "base", "base.json.gz")
    shutil.rmtree(".ragvet")
    llm.requests.clear()
    found = cli("show", "base.json.gz", "--json").json
    assert found["calibrator"] == 1
    assert found == expected | {"run": "base.json.gz", "usage": found["usage"]}
    assert "supported" in cli("show", "base.json.gz", "--case", 3).out
    make_run("new")
    assert llm.requests == []
    cli("gate", "base.json.gz", "new")


def test_the_first_export_format_still_opens(database_url, cli):
    file = Path(__file__).with_name("run_format_1.json.gz")
    found = cli("show", file, "--json").json
    assert (found["cases"], found["passed"], found["causes"][0]["cause"]) == (2, 1, "unfaithful")
    assert "[[It costs $5.]]" in cli("show", file, "--case", "wrong").out


def test_a_file_that_is_no_export_is_refused(cli, jsonl):
    assert "not a whole run" in cli("show", jsonl([{"question": "q"}]), code=2).err
    assert "newer ragvet" in cli("show", jsonl([{"format": "ragvet run", "version": 99}]), code=2).err


def test_junit_and_markdown_keep_users_text_as_text(base, cli):
    make_run("<b>@all</b>", change={"answer": "It is <img> \x01 ``` wrong."}, upto=15)
    cli("gate", "base", "<b>@all</b>", "--junit", "gate.xml", "--markdown", "gate.md", code=1)
    suite = ElementTree.parse("gate.xml").find("testsuite")
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure")) > 0
    assert "<img>" in suite.find("testcase[@name='faithful']/failure").text
    lines = Path("gate.md").read_text("utf-8").splitlines()
    assert lines[0] == "## ragvet gate: fail"
    assert not any(mark in line for line in lines if not line.startswith("    ") for mark in ("<b>", "<img>", "@all"))


def test_the_pytest_plugin_shows_the_offending_claim(llm, pytester, tmp_path):
    shutil.copy(tmp_path / "ragvet.toml", pytester.path)
    pytester.makepyfile(
        """
        import ragvet
        CASE = {"question": "How much?", "contexts": ["It costs $4."], "answer": "It costs $4."}

        def test_right(rag):
            rag.assert_passes(**CASE)

        def test_wrong(rag):
            rag.assert_passes([CASE | {"answer": "It costs $5."}])

        def test_gate(rag):
            rag.assert_gate(ragvet.evaluate([CASE]), ragvet.evaluate([CASE]))
        """
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=2, failed=1, warnings=1)
    assert "[[It costs $5.]]" in result.stdout.str()


def test_the_example_fails_on_the_layer_that_was_broken_and_passes_a_harmless_change(examples, monkeypatch):
    monkeypatch.syspath_prepend(examples)
    from gate import try_changes

    results = try_changes()
    assert {name: result.verdict for name, result in results.items()} == {
        "small_chunks": "fail",
        "chatty": "fail",
        "polite": "pass",
    }
    assert "retrieved went" in results["small_chunks"].reasons[0]
    assert "faithful went" in results["chatty"].reasons[0]
    assert (results["chatty"].comparison.moved, results["chatty"].comparison.same_passages) == (["generation"], True)
