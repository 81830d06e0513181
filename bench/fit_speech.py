"""Fit the model that tells claims from refusals and from manners, on the fit halves only.

python bench/fit_speech.py && python bench/fit_combiner.py
"""

import json
import random

import numpy as np
from data import half, rows, sample, written
from faults import korquad
from sklearn.neural_network import MLPClassifier

from ragvet.cases.sentences import split_sentences
from ragvet.cases.words import is_korean
from ragvet.judges.local import speech
from ragvet.judges.local.clauses import plain, split_clauses
from ragvet.models.local import LocalModels

WEIGHTS = {"claim": 1, "declines": 2, "manners": 2, "referral": 3}


def clauses(text):
    return [plain(s[start:end]) for s in split_sentences(text) for start, end in split_clauses(s)]


def framed():
    """Refusals and negative facts about the same topics, so that the model learns the wording and not the topic."""
    frames = written("frames_fit")
    topics = [row["text"] for row in frames if row["kind"] == "topic"]
    chance = random.Random(0)
    for row in frames:
        if row["kind"] != "topic":
            fitting = [topic for topic in topics if is_korean(topic) == is_korean(row["text"])]
            yield from ((row["text"].format(topic), row["kind"]) for topic in chance.sample(fitting, 4))


def examples():
    yield from framed()
    yield from ((row["text"], row["kind"]) for row in written("sentences_fit"))
    # Where an answer has several clauses, its label does not say which of them declines.
    for row in written("refusals_fit"):
        if len(found := clauses(row["answer"])) == 1:
            yield found[0], "declines" if row["declines"] else "claim"
    for row in half(rows("mtrag/un_tasks"), "fit"):
        if row["human"]["answerability"] == ["UNANSWERABLE"] and len(found := clauses(row["reference"])) == 1:
            yield found[0], "declines"
    facts = [text for row in written("support_fit") for text in (row["reference"], row["contexts"][0])]
    # A clause that a planted error changed states a fact, however politely.
    pairs = [(set(clauses(row["answer"])), set(clauses(row["wrong_answer"]))) for row in written("support_fit")]
    facts += [clause for right, wrong in pairs for clause in sorted(right ^ wrong)]
    facts += [row["reference"] for row in sample(half(rows("evouna/nq"), "fit"), 80) if "/" not in row["reference"]]
    questions = sample((item for paragraph in korquad("fit") for item in paragraph["questions"]), 100)
    facts += [item[field] for item in questions for field in ("answer", "reference")]
    spans = [row["answer"][s:e] for row in rows("ragtruth/fit") for s, e in row["human"]["spans"] if e - s > 40]
    facts += sample(spans, 250) + [row["contexts"][0][:300] for row in sample(rows("ragtruth/fit"), 120)]
    yield from ((clause, "claim") for text in facts if text[0] != "{" for clause in clauses(text))


if __name__ == "__main__":
    texts, kinds = zip(*dict(examples()).items(), strict=True)
    fitted = MLPClassifier((48,), alpha=0.02, learning_rate_init=0.005, max_iter=200, random_state=0)
    fitted.fit(speech.features(texts, LocalModels(None)), kinds, sample_weight=[WEIGHTS[kind] for kind in kinds])
    assert tuple(fitted.classes_) == speech.KINDS
    layers = [
        {"weights": np.round(weights, 3).tolist(), "bias": np.round(bias, 3).tolist()}
        for weights, bias in zip(fitted.coefs_, fitted.intercepts_, strict=True)
    ]
    speech.MODEL_FILE.write_text(json.dumps(layers, separators=(",", ":")) + "\n")
    print({kind: kinds.count(kind) for kind in speech.KINDS})
