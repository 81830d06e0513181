"""How far a judge can be trusted: its agreement with people, and its biases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragvet.calibration.calibrator import FEWEST_LABELS, Examples, features_of
from ragvet.stats import logistic
from ragvet.stats.estimates import Estimate, Floats, Groups, bounded_interval, critical, estimate_mean, spread_of

_RESAMPLES = 1000
# A verdict accepted without review should be wrong at most this often, and that claim itself this often.
MAX_ERROR = RISK = 0.05
_CONFIDENCES = (0.99, 0.98, 0.97, 0.95, 0.925, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)


@dataclass(frozen=True)
class Bias:
    """`effect` is in points of pass rate. It is `found` if its interval at the audit's level leaves out zero."""

    effect: Estimate
    found: bool


@dataclass(frozen=True)
class Trust:
    """Verdicts at least this confident are wrong at most `error_bound` of the time. `threshold` is None if none are."""

    threshold: float | None
    error_bound: float | None
    accepted: float
    labels: int


def agreement(chances: Floats, passed: Floats, weights: Floats, groups: Groups) -> dict[str, Estimate]:
    """Precision and recall are for catching failures. Intervals come from resampling whole groups."""
    flagged, failed = chances < 0.5, passed == 0
    bins = _bins(chances)
    cells = [flagged & failed, flagged & ~failed, ~flagged & failed, ~flagged & ~failed]
    cells += [(bins == number) * (chances - passed) for number in range(5)]
    index = np.unique(groups, return_inverse=True)[1]
    totals = np.column_stack([np.bincount(index, weights * cell) for cell in cells])
    # The Bayesian bootstrap never drops a rare cell, and half a label in each keeps a perfect score from certainty.
    resampled = np.random.default_rng(0).exponential(size=(_RESAMPLES, len(totals))) @ totals
    resampled[:, :4] += np.random.default_rng(1).gamma(0.5, weights.mean(), (_RESAMPLES, 4))
    estimates = {}
    for (name, value), spread in zip(
        _measures(totals.sum(axis=0)).items(), _measures(resampled.T).values(), strict=True
    ):
        low, high = (float(bound) for bound in np.percentile(spread, [2.5, 97.5]))
        estimates[name] = Estimate(None, None, None, len(passed))
        if math.isfinite(point := float(value)):
            estimates[name] = Estimate(point, min(low, point), max(high, point), len(passed))
    return estimates


def calibration_curve(chances: Floats, passed: Floats, weights: Floats) -> list[tuple[float, Estimate]]:
    """For each band of the judge's probabilities: their mean, and how often people passed those answers."""
    bands = (_bins(chances) == number for number in range(5))
    return [
        (float(np.average(chances[band], weights=weights[band])), estimate_mean(passed[band], weights=weights[band]))
        for band in bands
        if band.any()
    ]


def _bins(chances: Floats) -> Groups:
    return np.asarray(np.minimum((chances * 5).astype(int), 4))


def _measures(totals: Floats) -> dict[str, Floats]:
    caught, false_alarms, missed, cleared = totals[:4]
    everything = totals[:4].sum(axis=0)
    accuracy = (caught + cleared) / everything
    luck = ((caught + false_alarms) * (caught + missed) + (cleared + missed) * (cleared + false_alarms)) / everything**2
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "accuracy": accuracy,
            "precision": caught / (caught + false_alarms),
            "recall": caught / (caught + missed),
            "kappa": (accuracy - luck) / (1 - luck),
            "calibration_error": np.abs(totals[4:]).sum(axis=0) / everything,
        }


def bias(judged: Floats, passed: Floats, trait: Floats, weights: Floats, groups: Groups, level: float) -> Bias | None:
    """How much more often the judge passes answers with a trait, among answers that people judge alike.

    Holding people's verdict fixed matters: longer answers may really be better. `level` is the false alarm rate.
    """
    index = np.unique(groups, return_inverse=True)[1]
    rarest = min(int((trait != extreme).sum()) for extreme in (trait.min(), trait.max()))
    if len(passed) < FEWEST_LABELS or rarest < 10 or index.max() < 4:
        return None
    design = np.column_stack([np.ones(len(passed)), passed, trait])
    influence = np.linalg.pinv((design.T * weights) @ design) @ (design.T * weights)
    residuals = judged - design @ (influence @ judged)
    leverage = np.einsum("ij,ji->i", design, influence)
    by_group = np.bincount(index, influence[2] * residuals / np.maximum(1 - leverage, 0.05))
    effect, error = float(influence[2] @ judged), math.sqrt(float(by_group @ by_group))
    degrees = min(int(index.max()), rarest - 1)
    half = critical(degrees) * error
    found = abs(effect) > max(critical(degrees, level / 2) * error, 1e-9)
    return Bias(Estimate(effect, effect - half, effect + half, len(passed)), found)


def position_bias(picks: Sequence[tuple[str, str]], level: float) -> Bias | None:
    """How far the first answer's wins exceed a half, when every pair is judged in both orders."""
    if not picks:
        return None
    from scipy.stats import binomtest

    points = {"first": 1.0, "tie": 0.5, "second": 0.0}
    wins = np.array([(points[forward] + points[backward]) / 2 for forward, backward in picks])
    low, high = bounded_interval(float(wins.mean()), spread_of(wins, None))
    effect, leaning = Estimate(float(wins.mean()) - 0.5, low - 0.5, high - 0.5, len(wins)), wins[wins != 0.5]
    return Bias(effect, bool(len(leaning) and binomtest(int((leaning > 0.5).sum()), len(leaning)).pvalue < level))


def trust_threshold(chances: Floats, passed: Floats, everyone: Floats) -> Trust:
    """Scan confidences from strict to loose, and stop at the first whose error cannot be bounded.

    The labels must be a uniform sample, and `chances` from fits that did not see them.
    """
    from scipy.special import betaincinv

    confidence, wrong = np.maximum(chances, 1 - chances), (chances >= 0.5) != passed
    trust = Trust(None, None, 0.0, len(passed))
    for threshold in _CONFIDENCES:
        count, errors = int((confidence >= threshold).sum()), int(wrong[confidence >= threshold].sum())
        # Too few to pass even with no errors. Skipping these looks at no label, so it spends no risk.
        if (1 - MAX_ERROR) ** count > RISK:
            continue
        bound = float(betaincinv(errors + 1, count - errors, 1 - RISK)) if errors < count else 1.0
        if bound > MAX_ERROR:
            break
        trust = Trust(threshold, bound, float((np.maximum(everyone, 1 - everyone) >= threshold).mean()), len(passed))
    return trust


def has_drifted(examples: Examples) -> bool:
    """Whether the latest third of the labels needs another calibration than the rest: a likelihood-ratio test at 1%.

    Comparing error rates would mislead, since later draws favour hard cases.
    """
    from scipy.special import chdtri

    recent = np.arange(len(examples.passed)) >= len(examples.passed) * 2 // 3
    if recent.sum() < FEWEST_LABELS:
        return False
    odds = features_of(examples.votes).mean(axis=1, keepdims=True)

    def likelihood(rows: np.ndarray) -> float:
        passed = examples.passed[rows]
        fitted = logistic.predict(odds[rows], logistic.fit(odds[rows], passed, np.ones(len(passed)), np.zeros(2), 0.01))
        return float(np.log(np.where(passed == 1, fitted, 1 - fitted)).sum())

    return bool(2 * (likelihood(recent) + likelihood(~recent) - likelihood(recent | ~recent)) > chdtri(2, 0.01))
