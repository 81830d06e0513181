"""Fit the model that tells claims from refusals and from manners, on the fit halves only.

python bench/fit_speech.py && python bench/fit_combiner.py
"""

import json

import numpy as np
from data import half, rows, sample, written
from faults import korquad
from sklearn.linear_model import LogisticRegression

from ragvet.cases.sentences import split_sentences
from ragvet.judges.local import speech
from ragvet.models.local import LocalModels


def clauses(text):
    return [speech.plain(s[start:end]) for s in split_sentences(text) for start, end in speech.clauses(s)]


def examples():
    yield from ((row["text"], row["kind"]) for row in written("sentences_fit"))
    # Where an answer has several clauses, its label does not say which of them declines.
    for row in written("refusals_fit"):
        if len(found := clauses(row["answer"])) == 1:
            yield found[0], "declines" if row["declines"] else "claim"
    for row in half(rows("mtrag/un_tasks"), "fit"):
        if row["human"]["answerability"] == ["UNANSWERABLE"] and len(found := clauses(row["reference"])) == 1:
            yield found[0], "declines"
    facts = [text for row in written("support_fit") for text in (row["reference"], row["contexts"][0])]
    facts += [row["reference"] for row in sample(half(rows("evouna/nq"), "fit"), 80) if "/" not in row["reference"]]
    questions = sample((item for paragraph in korquad("fit") for item in paragraph["questions"]), 100)
    facts += [item[field] for item in questions for field in ("answer", "reference")]
    spans = [row["answer"][s:e] for row in rows("ragtruth/fit") for s, e in row["human"]["spans"] if e - s > 40]
    facts += sample(spans, 250) + [row["contexts"][0][:300] for row in sample(rows("ragtruth/fit"), 120)]
    yield from ((clause, "claim") for text in facts if text[0] != "{" for clause in clauses(text))


if __name__ == "__main__":
    texts, kinds = zip(*dict(examples()).items(), strict=True)
    fitted = LogisticRegression(
        C=30, class_weight={"claim": 1, "declines": 2, "manners": 2, "referral": 3}, max_iter=2000
    )
    fitted.fit(speech.features(texts, LocalModels(None)), kinds)
    assert tuple(fitted.classes_) == speech.KINDS
    model = {"weights": np.round(fitted.coef_, 3).tolist(), "bias": np.round(fitted.intercept_, 3).tolist()}
    speech.MODEL_FILE.write_text(json.dumps(model) + "\n")
    print({kind: kinds.count(kind) for kind in speech.KINDS})
