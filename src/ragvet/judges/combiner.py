"""From a finding's raw signals to probabilities.

An LLM states its verdicts. The local judge reports measurements, which small logistic models combine;
`bench/fit_combiner.py` fits them. Neither step calls a model, so both can change without judging again.
"""

import json
import math
from pathlib import Path

Signals = dict[str, float]

WEIGHTS_FILE = Path(__file__).with_name("combiner.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())

# With less than this share of its words in some text, a statement is linked to it by meaning or not at all.
UNRELATED_OVERLAP = 0.2


def stated(**verdicts: bool) -> Signals:
    """Signals for verdicts that a judge states outright. No judge is certain."""
    return {name: 0.995 if holds else 0.05 for name, holds in verdicts.items()}


def chance(name: str, signals: Signals) -> float:
    """The probability that the named verdict holds."""
    if name in signals:
        return signals[name]
    if name == "contradicted":
        return _contradicted(signals)
    weights = WEIGHTS[model_for(name, signals)]
    if "overlap" in signals:  # Findings stored before `recall` was measured have only its nearest kin.
        signals = {"recall": signals["overlap"]} | signals
    odds = weights["bias"] + sum(weight * signals.get(signal, 0) for signal, weight in weights.items())
    fitted = 1 / (1 + math.exp(-odds))
    if name == "supported" and "entailment" in signals:
        return _guarded(fitted, signals)
    if name == "covered" and "entailment" in signals:
        return _given_in_part(_guarded(fitted, signals), signals)
    return 0.1 * fitted if signals.get("renumbered") else fitted


def model_for(name: str, signals: Signals) -> str:
    """Some verdicts have a model for each kind of input, which a signal that only that kind has tells apart."""
    return next((f"{name}/{kind}" for kind in signals if f"{name}/{kind}" in WEIGHTS), name)


def _contradicted(signals: Signals) -> float:
    # The NLI model also says "contradiction" of sentences that are merely about something else.
    same_subject = max(signals["overlap"], signals.get("nearness", 0) * signals["translated"]) >= 0.5
    return max(signals["altered"], signals["contradiction"] * same_subject)


def _given_in_part(covered: float, s: Signals) -> float:
    """A long key point holds several facts. An answer with its gist but few of its words has given only some.

    A point earns no credit at a chance of 0.1 and full credit at 0.6, which 60% of its words are enough for.
    """
    if s["entailment"] > 0.9 or s["translated"] or s["recall"] >= 0.6:
        return covered
    weight = 0.75 * min(max(s["length"] - 1.5, 0), 1)  # From none at 4 content words to all at 12.
    return min(covered, (1 - weight) * min(covered, 0.6) + weight * (0.1 + 0.5 * s["recall"] / 0.6))


def _guarded(fitted: float, s: Signals) -> float:
    """Benchmarks reward shared wording. These bounds keep a fit from passing edits or failing paraphrases."""
    denied = s["contradiction"] > (0.7 if s["near_copy"] else 0.95) and s["overlap_nearest"] >= 0.5
    if s["altered"] or denied or ((s["substituted"] or s.get("reversed")) and s["entailment"] < 0.1):
        return 0.1 * fitted
    if s["new_numbers"] and s.get("lost_numbers"):  # The model takes "at least 21" to follow from "at least 23".
        return min(fitted, 0.45)
    if s["new_numbers"] or (s["new_names"] and not s["translated"]):
        return min(fitted, 0.45) if s["entailment"] < (0.9 if s["new_numbers"] else 0.5) else fitted
    if s.get("new_phrase", 0) >= 5 and s["entailment"] < 0.2 and not s["translated"]:
        return 0.5 * fitted  # The copied words around an invention must not carry it.
    near = s.get("nearness", s.get("cosine", 0))
    unrelated = s["entailment"] < 0.9 and s["overlap"] < UNRELATED_OVERLAP and near < 0.4
    if unrelated or (s["entailment"] < 0.1 and s["overlap"] < 0.4 and near < 0.5):
        return 0.5 * fitted  # Neither words, nor meaning, nor inference connects them.
    if s["entailment"] >= 0.999 and s["overlap"] == 1:
        return 0.999
    # Across languages no words are shared and the NLI model is timid, so near-identical meaning counts too.
    same_meaning = s.get("nearness", 0) if s["translated"] and s["contradiction"] < 0.2 else 0
    entailed = min(s["entailment"], 0.18 + 0.8 * s["entailment"])  # The model is overconfident above 0.9.
    return max(fitted, entailed, same_meaning if same_meaning > 0.8 else 0)
