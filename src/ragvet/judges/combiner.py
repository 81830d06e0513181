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
    odds = weights["bias"] + sum(weight * signals.get(signal, 0) for signal, weight in weights.items())
    fitted = 1 / (1 + math.exp(-odds))
    if name in ("supported", "covered") and "entailment" in signals:
        return _guarded(fitted, signals)
    return 0.1 * fitted if signals.get("renumbered") else fitted


def model_for(name: str, signals: Signals) -> str:
    """Some verdicts have a model for each kind of input, which a signal that only that kind has tells apart."""
    return next((f"{name}/{kind}" for kind in signals if f"{name}/{kind}" in WEIGHTS), name)


def _contradicted(signals: Signals) -> float:
    # The NLI model also says "contradiction" of sentences that are merely about something else.
    same_subject = max(signals["overlap"], signals.get("nearness", 0) * signals["translated"]) >= 0.5
    return max(signals["altered"], signals["contradiction"] * same_subject)


def _guarded(fitted: float, s: Signals) -> float:
    """Benchmarks reward shared wording. These bounds keep a fit from passing edits or failing paraphrases."""
    denied = s["contradiction"] > (0.7 if s["near_copy"] else 0.95) and s["overlap_nearest"] >= 0.5
    if s["altered"] or denied or (s["substituted"] and s["entailment"] < 0.1):
        return 0.1 * fitted
    if s["new_numbers"] or (s["new_names"] and not s["translated"]):
        return min(fitted, 0.45) if s["entailment"] < (0.9 if s["new_numbers"] else 0.5) else fitted
    if s["entailment"] < 0.1 and s["overlap"] < 0.4 and s.get("nearness", s.get("cosine", 0)) < 0.5:
        return 0.5 * fitted  # Neither words, nor meaning, nor inference connects them.
    if s["entailment"] >= 0.999 and s["overlap"] == 1:
        return 0.999
    # Across languages no words are shared and the NLI model is timid, so near-identical meaning counts too.
    same_meaning = s.get("nearness", 0) if s["translated"] and s["contradiction"] < 0.2 else 0
    return max(fitted, min(s["entailment"], 0.9), same_meaning if same_meaning > 0.8 else 0)
