"""Telling what a sentence does: states facts, declines to answer, refers the user elsewhere, or is only manners."""

import json
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ragvet.cases.words import terms
from ragvet.judges.local.comparison import NEGATION
from ragvet.judges.local.phrases import DECLINES, MANNERS, NO_STATEMENT, READING, SPEAKER
from ragvet.judges.local.quantities import quantities, values_in
from ragvet.models.local import LocalModels

KINDS = ("claim", "declines", "manners", "referral")
MODEL_FILE = Path(__file__).with_name("speech.json")
MODEL = json.loads(MODEL_FILE.read_text())
_LAYERS = [(np.array(layer["weights"]), np.array(layer["bias"])) for layer in MODEL]


def features(clauses: Sequence[str], models: LocalModels) -> NDArray[np.float64]:
    """Each clause's embedding, and what the patterns above make of it."""
    patterns = (DECLINES, MANNERS, SPEAKER, READING, NEGATION)
    cues = [[bool(pattern.search(clause)) for pattern in patterns] for clause in clauses]
    return np.column_stack([models.embed(clauses), 0.3 * np.array(cues, np.float64)])


def classify(clauses: Sequence[str], question: str, known: Container[str], models: LocalModels) -> list[str]:
    """Each clause's kind. Patterns alone miss half of all wordings, so they only inform a small network.

    `known` are the words of the passages. A clause made of them is about the subject, whatever it sounds like.
    """
    if not clauses:
        return []
    (inner, inner_bias), (outer, outer_bias) = _LAYERS
    odds = np.maximum(features(clauses, models) @ inner + inner_bias, 0) @ outer + outer_bias
    asked = values_in(question)
    factual = [_is_factual(clause, known, asked) for clause in clauses]
    kinds = list(map(_kind, clauses, odds, factual))
    if "declines" in kinds:  # Beside a refusal, a sentence is far likelier to be pointing elsewhere.
        odds[:, KINDS.index("referral")] += 2.5
        revised = map(_kind, clauses, odds, factual)
        kinds = [old if old == "declines" else new for old, new in zip(kinds, revised, strict=True)]
    return kinds


def _is_factual(clause: str, known: Container[str], asked: set[float]) -> bool:
    """Whether it is made of the passages' words, or brings a number of its own."""
    said = set(terms(clause))
    familiar = len(said) >= 3 and sum(term in known for term in said) >= 0.6 * len(said)
    return familiar or any(number.isdisjoint(asked) for number in quantities(clause))


def _kind(clause: str, odds: NDArray[np.float64], factual: bool) -> str:
    claim, declining, manners, referral = odds
    if DECLINES.search(clause) and declining + 1 > claim:
        return "declines"
    if NO_STATEMENT.search(clause):
        return "manners"
    if factual:
        return "claim"
    if MANNERS.search(clause):
        return "manners" if max(declining, manners, referral) > claim else "claim"
    # Skipping a claim would hide an invention, so manners must win clearly.
    return KINDS[int(np.argmax([claim, declining + 0.5, manners - 0.5, referral]))]
