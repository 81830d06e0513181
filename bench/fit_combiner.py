"""Fit the local judge's combiners, on the fit halves only, and write them to the package.

Each is a logistic regression on a few signals. The sets are weighted so that no one of them decides a model.

    python bench/fit_combiner.py
"""

import json
from collections import defaultdict

import faults
from data import half, rows, sample, written
from judging import judge_rows
from sklearn.linear_model import LogisticRegression

from ragvet.judges.combiner import WEIGHTS_FILE, model_for

SIGNALS = {
    "supported": "entailment_odds read_odds contradiction negated recall overlap_nearest overlap_pairs "
    "new_words all_new_share new_names new_numbers moved_numbers near_copy",
    "supported/short": "short rank question_words line_words",
    "covered": "entailment_odds recall cosine new_numbers",
    "covered/short": "short quoted whole implied denied in_question cosine",
    "covered/part_rank": "part_rank drawn_on only_part",
    "useful": "rank question_words",
    "sufficient": "rank question_words line_rank line_cosine line_words",
    "sufficient/point_words": "rank question_words point_words",
    "relevant": "rank question_words cosine",
    "relevant/point_cosine": "rank question_words cosine point_cosine",
    "relevant/source_cosine": "rank question_words source_cosine",
    "relevant/bare": "rank cosine",
    "on_topic": "cosine",
}
EVERYTHING = {"sources", "grounding", "coverage"}


def judged(data, kinds):
    return [(row, findings) for row, (findings, _) in zip(data, judge_rows(data, kinds), strict=True)]


def claims_of(findings):
    """Each claim with the signals of its most favourable check."""
    claims = findings.grounding.claims if findings.grounding else ()
    return [(c, max((k.signals for k in c.checks), key=lambda s: s["entailment"])) for c in claims if c.checks]


def from_ragtruth():
    for task, count, weight in (("qa", 265, 1.5), ("summary", 400, 1), ("data2txt", 180, 0.5)):
        for row, findings in judged(
            sample([r for r in rows("ragtruth/fit") if r["task"] == task], count), {"grounding"}
        ):
            for claim, signals in claims_of(findings):
                marked = any(start < claim.end and end > claim.start for start, end in row["human"]["spans"])
                yield "supported", signals, not marked, weight


def from_begin():
    for row, findings in judged(rows("begin/dev"), {"grounding"}):
        if len(claims := claims_of(findings)) == 1:
            yield "supported", claims[0][1], row["human"]["faithful"], 0.3


def from_rated_answers():
    """Only the ends of CLAPNQ's scale say something about every claim in an answer."""
    rated = [row for row in rows("clapnq/human_eval") if row["human"]["faithfulness"] in (1, 4)]
    for row, findings in judged(rated, {"grounding"}):
        for _, signals in claims_of(findings):
            yield "supported", signals, row["human"]["faithfulness"] == 4, 1.5


def from_support_answers():
    data = written("support_fit")
    wrong = judged([row | {"answer": row["wrong_answer"]} for row in data], {"grounding"})
    bare = judged([row | {"reference": None} for row in data], EVERYTHING)
    full = judged(data, EVERYTHING)
    for (_, right), (_, faulty), (_, unaided) in zip(full, wrong, bare, strict=True):
        texts = {claim.text for claim, _ in claims_of(right)}
        yield from (("supported", signals, True, 6) for _, signals in claims_of(right))
        yield from (("supported", s, False, 2) for claim, s in claims_of(faulty) if claim.text not in texts)
        # Without a reference, leniency towards these answers would hide planted retrieval faults.
        for findings, weight in ((right, 2), (unaided, 0.8)):
            yield "sufficient", findings.sources.sufficiency, True, weight
            yield "relevant", findings.coverage.answer, True, 2 * weight
            yield from (("covered", point, True, 2) for point in findings.coverage.points)

    # The same questions without the passage that holds the reference, and with another question's answer.
    gold = [(row, found.sources.points[0].passages) for row, found in full if found.sources.points[0].passages]
    missed = [row | {"contexts": [c for n, c in enumerate(row["contexts"]) if n not in held]} for row, held in gold]
    missed = [row | {"answer": row["contexts"][0].partition(". ")[0]} for row in missed if row["contexts"]]
    for _, findings in judged(missed + [row | {"reference": None} for row in missed], {"sources", "coverage"}):
        yield "sufficient", findings.sources.sufficiency, False, 0.5
        yield "relevant", findings.coverage.answer, False, 0.5
        yield from (("covered", point, False, 1) for point in findings.coverage.points)


def from_planted_faults():
    cases = [case for source in faults.REFUSALS for case in faults.plant(source, "fit", 160)[0]]
    for case, findings in judged(cases + [case | {"reference": None} for case in cases], EVERYTHING):
        fault, sources, coverage = case["fault"], findings.sources, findings.coverage
        missed = fault in faults.RETRIEVAL_FAULTS
        if fault != "chunking":
            yield "sufficient", sources.sufficiency, not missed, 1.5 if missed else 1
            yield from (("useful", signals, n in case["gold"], 1) for n, signals in enumerate(sources.passages))
        for check in (check for point in sources.points for check in point.checks if "short" in check.signals):
            if fault not in ("chunking", "incorrect"):
                yield "supported", check.signals, check.passages[0] in case["gold"], 1
        if findings.grounding.declines or fault in ("chunking", "unfaithful"):
            continue
        on_topic = not missed and fault != "irrelevant"
        yield "relevant", coverage.answer, on_topic, 1
        yield from (("on_topic", signals, on_topic, 1) for signals in coverage.sentences)
        if fault == "incomplete" and len(coverage.points) == 2:
            yield from (
                ("covered", point, given, 1) for point, given in zip(coverage.points, (True, False), strict=True)
            )
        elif fault in ("pass", "irrelevant"):
            yield from (("covered", point, fault == "pass", 1) for point in coverage.points)


def from_neighbours():
    triples = sample(faults.neighbours("korquad", "fit"), 250) + faults.neighbours("clapnq", "fit")
    data = [
        {"question": own["question"], "answer": item[field], "own": item is own}
        for _, own, other in triples
        for item in (own, other)
        for field in ("answer", "reference")
    ]
    # These pairs are half wrong. Real answers mostly are not, and a bare one says too little to overturn that.
    for row, findings in judged(data, {"coverage"}):
        signals = findings.coverage.answer
        yield "relevant", signals, row["own"], 0.5 if row["own"] else 0.03 if "bare" in signals else 0.25


def from_short_references():
    data = sample(half(rows("evouna/nq"), "fit"), 700) + sample(rows("evouna/tq"), 200)
    for row, findings in judged(data, {"coverage"}):
        points = findings.coverage.points if findings.coverage else ()
        if len(points) == 1:
            yield "covered", points[0], row["human"]["correct"], 1


def main():
    examples = defaultdict(list)
    sources = (
        from_ragtruth,
        from_begin,
        from_rated_answers,
        from_support_answers,
        from_planted_faults,
        from_neighbours,
        from_short_references,
    )
    for name, signals, outcome, weight in (example for source in sources for example in source()):
        if name not in signals:
            examples[model_for(name, signals)].append((signals, outcome, weight))
        if "source_cosine" in signals:  # Few turns have no key point, so their model learns from the others too.
            examples[name].append((signals, outcome, weight))
    fitted = {}
    for model, names in SIGNALS.items():
        signals, outcomes, weights = zip(*examples[model], strict=True)
        features = [[found.get(name, 0) for name in names.split()] for found in signals]
        # Coverage's examples are mostly points that were given, so the missed ones count more.
        balance = {False: 3, True: 1} if model == "covered" else None
        fit = LogisticRegression(C=2, class_weight=balance, max_iter=1000).fit(
            features, outcomes, sample_weight=weights
        )
        values = [round(float(value), 3) for value in (*fit.intercept_, *fit.coef_[0])]
        fitted[model] = dict(zip(["bias", *names.split()], values, strict=True))
        print(f"{model}: {len(outcomes)} examples, {sum(outcomes)} positive: {fitted[model]}")
    WEIGHTS_FILE.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    main()
