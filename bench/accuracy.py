"""Any judge against people's labels, on the rows that nothing was fitted to, beside the published figures.

    python bench/accuracy.py [--judge J] [--limit N]
                             [ragtruth mtrag ragchecker evouna kornli relevancy refusals support]

Intervals are 95%, from resampling whole groups. An LLM judge costs money: start with --limit.
"""

import argparse
import os

import faults
import numpy as np
from data import half, rows, sample, written
from judging import STORE, judge_rows
from sklearn.metrics import f1_score, roc_auc_score

import ragvet


def report(title, statistic, items, published=""):
    """Each item is a group's name, and then the values that the statistic takes."""
    groups, *columns = map(np.array, zip(*items, strict=True))
    members = [np.flatnonzero(groups == name) for name in np.unique(groups)]
    chance = np.random.default_rng(0)
    draws = (np.concatenate([members[n] for n in chance.integers(len(members), size=len(members))]) for _ in range(300))
    low, high = np.nanpercentile([statistic(*(column[drawn] for column in columns)) for drawn in draws], [2.5, 97.5])
    print(
        f"{title:<52} {statistic(*columns):.3f} ({low:.3f} to {high:.3f})  n={len(groups):<5} {published}", flush=True
    )


def pearson(one, other):
    return np.corrcoef(one, other)[0, 1]


def failure_f1(passed, chance):
    return f1_score(~passed, chance < 0.5)


def scored(data, kinds, metric, judge, missing):
    """An answer with no score gets `missing`: one that claims nothing has told no lie, and given no key point."""
    return [missing if scores[metric] is None else scores[metric] for _, scores in judge_rows(data, kinds, judge)]


def ragtruth(judge, limit):
    data = rows("ragtruth/report")[:limit]
    chances = scored(data, {"grounding"}, "p_faithful", judge, 1)
    published = {
        "qa": "Ragas .357, GPT-4 .456",
        "summary": "Ragas .408, GPT-4 .476",
        "data2txt": "Ragas .619, GPT-4 .783",
    }
    for task, figures in (published | {"overall": "Ragas .520, GPT-4 .634"}).items():
        pairs = zip(data, chances, strict=True)
        if items := [(r["group"], r["human"]["faithful"], p) for r, p in pairs if task in (r["task"], "overall")]:
            report(f"RAGTruth {task}: F1", failure_f1, items, figures)
            report(f"RAGTruth {task}: AUROC", roc_auc_score, items)


def mtrag(judge, limit):
    data = [row for row in rows("mtrag/human_eval") if row["model"] != "reference"][:limit]
    for metric in ("faithfulness", "p_faithful"):
        values = scored(data, {"grounding"}, metric, judge, 1)
        items = [(row["group"], row["human"]["faithfulness"], value) for row, value in zip(data, values, strict=True)]
        report(f"MTRAG {metric}: Pearson", pearson, items, "a Ragas-style LLM judge .688")


def ragchecker(judge, limit):
    data = half(rows("ragchecker/pairs"), "report")[:limit]
    both = [row | {"answer": row[side]} for row in data for side in ("answer_a", "answer_b")]
    ours = np.reshape(scored(both, {"coverage"}, "completeness", judge, 0), (-1, 2))
    theirs = [row["published"]["ragchecker"]["completeness"] for row in data]
    for name, scores in (("completeness", ours), ("RAGChecker's own, on the same rows", theirs)):
        pairs = zip(data, scores, strict=True)
        items = [(row["group"], label, b - a) for row, (a, b) in pairs for label in row["human"]["completeness"]]
        report(f"RAGChecker, {name}: Pearson", pearson, items, "on all rows: Ragas .532, RAGChecker .607")


def evouna(judge, limit):
    data = sample(half(rows("evouna/nq"), "report"), limit or 2000)
    chances = scored(data, {"coverage"}, "p_complete", judge, 0)
    items = [(row["group"], row["human"]["correct"] == (p >= 0.5)) for row, p in zip(data, chances, strict=True)]
    report("EVOUNA nq: complete agrees", np.mean, items, "substring match .839")


def kornli(judge, limit):
    data = sample(rows("kornli/test"), limit)
    chances = scored(data, {"grounding"}, "p_faithful", judge, 0.5)
    items = [(row["group"], row["human"]["faithful"], p) for row, p in zip(data, chances, strict=True)]
    report("KorNLI test: AUROC", roc_auc_score, items)


def relevancy(judge, limit):
    triples = sample(faults.neighbours("korquad", "report"), limit or 400)
    data = [
        {"group": article, "question": own["question"], "answer": item["answer"], "own": item is own}
        for article, own, other in triples
        for item in (own, other)
    ]
    for metric in ("p_relevant", "relevancy"):
        values = scored(data, {"coverage", "reverse", "relevancy"}, metric, judge, 0)
        items = [(row["group"], row["own"], value) for row, value in zip(data, values, strict=True)]
        report(f"KorQuAD own answer or a neighbour's, {metric}: AUROC", roc_auc_score, items)


def refusals(judge, limit):
    kinds = {"ANSWERABLE": False, "UNANSWERABLE": True}
    people = [
        {"question": row["question"], "answer": row["reference"], "declines": kinds[row["human"]["answerability"][0]]}
        for row in half(rows("mtrag/un_tasks"), "report")
        if row["human"]["answerability"][0] in kinds
    ]
    ours = written("refusals_report")
    sets = {f"model-labelled, {language}": [r for r in ours if r["language"] == language] for language in ("en", "ko")}
    for name, data in (sets | {"MTRAG-UN": people}).items():
        found = judge_rows(data[:limit], {"grounding"}, judge)
        items = [(n, data[n]["declines"], bool(f.grounding and f.grounding.declines)) for n, (f, _) in enumerate(found)]
        report(f"Refusals, {name}: F1", f1_score, items)


def support(judge, limit):
    os.environ["RAGVET_DB"] = STORE
    data = written("support_report")[:limit]
    variants = {
        "false alarms, with a reference": data,
        "false alarms, bare logs": [row | {"reference": None} for row in data],
        "one planted error caught": [row | {"answer": row["wrong_answer"]} for row in data],
    }
    for name, cases in variants.items():
        causes = ragvet.evaluate(cases, judge=judge).cases["cause"]
        report(f"Support answers, model-labelled: {name}", np.mean, list(enumerate(causes != "pass")))


BENCHMARKS = {f.__name__: f for f in (ragtruth, mtrag, ragchecker, evouna, kornli, relevancy, refusals, support)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(BENCHMARKS))
    parser.add_argument("--judge", default="local")
    parser.add_argument("--limit", type=int)
    options = parser.parse_args()
    for name in options.names:
        BENCHMARKS[name](options.judge, options.limit)
