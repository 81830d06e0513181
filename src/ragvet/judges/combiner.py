"""From a finding's raw signals to probabilities.

An LLM states its verdicts. The local judge reports measurements, which small logistic models combine;
`scripts/fit_combiner.py` fits them. Neither step calls a model, so both can change without judging again.
"""

import json
import math
from pathlib import Path

Signals = dict[str, float]

WEIGHTS_FILE = Path(__file__).with_name("combiner.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())


def chance(name: str, signals: Signals) -> float:
    """The probability that the named verdict holds."""
    if name in signals:
        return signals[name]
    if name == "contradicted":
        return _contradicted(signals)
    weights = WEIGHTS[model_for(name, signals)]
    odds = sum(weights.get(feature, 0) * value for feature, value in features(signals).items())
    fitted = 1 / (1 + math.exp(-odds))
    return _guarded(fitted, signals) if name in ("supported", "covered") and "entailment" in signals else fitted


def model_for(name: str, signals: Signals) -> str:
    """Some verdicts have a model for each kind of input, which a signal that only that kind has tells apart."""
    return next((f"{name}/{kind}" for kind in signals if f"{name}/{kind}" in WEIGHTS), name)


def features(signals: Signals) -> Signals:
    return signals | {"bias": 1.0}


def _contradicted(signals: Signals) -> float:
    # The NLI model also says "contradiction" of sentences that are merely about something else.
    return max(signals["altered"], signals["contradiction"] * min(signals["overlap"] / 0.5, 1))


def _guarded(fitted: float, signals: Signals) -> float:
    """Benchmarks reward shared wording. These bounds keep a fit from passing edits or failing paraphrases."""
    if signals["altered"] or (signals["contradiction"] > 0.9 and signals["overlap_nearest"] >= 0.6):
        return 0.2 * fitted
    if signals["entailment"] > 0.9 and not signals["new_numbers"] and not signals["new_names"]:
        return max(fitted, 0.5 + 0.2 * fitted)
    return fitted
