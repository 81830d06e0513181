"""Prediction-powered inference: a judge's rate over all cases, corrected by people's labels on a drawn few."""

import math
from dataclasses import dataclass

import numpy as np

from ragvet.stats import logistic
from ragvet.stats.estimates import Floats, Groups, Spread, bounded_interval, weighted

_FIRMNESS = 0.3
_ENOUGH_TO_FIT = 5000


@dataclass(frozen=True)
class Corrected:
    """`values` has a stand-in for each case's true outcome; their mean is the estimate."""

    values: Floats
    value: float
    low: float
    high: float
    labels: int
    labelling_variance: float
    spread: Spread

    def half_width_with(self, more: int) -> float:
        """About how wide the interval would be with more labels. The part due to the number of cases remains."""
        cases, labels = len(self.values), self.labels
        shrink = max(1 / (labels + more) - 1 / cases, 0) / max(1 / labels - 1 / cases, 1e-12)
        left = 1 - (1 - shrink) * self.labelling_variance / self.spread.variance if self.spread.variance else shrink
        low, high = bounded_interval(self.value, Spread(0, 1, cases, cases))  # With every case labelled.
        return min(max((self.high - self.low) * math.sqrt(max(left, 0)), high - low), self.high - self.low) / 2


def correct(
    predictions: Floats, outcomes: Floats, chances: Floats, groups: Groups | None, stands_for: Floats | None = None
) -> Corrected:
    """PPI++ with unequal probabilities. `outcomes` is NaN except where a case was drawn, with its `chances`.

    Where the cases are themselves an uneven sample, `stands_for` has their weights.
    """
    drawn = ~np.isnan(outcomes)
    truth, guess, weights = outcomes[drawn], predictions[drawn], 1 / chances[drawn]
    # Cases that were sure to be labelled stand for themselves alone. The others share out the rest.
    sure = weights <= 1
    if not sure.all():
        weights[~sure] *= (len(outcomes) - sure.sum()) / weights[~sure].sum()

    # Trust in the predictions is what minimises the variance: 0 leaves the labels' own mean.
    leverage = weights * np.maximum(weights - 1, 1e-9)
    centred = guess - np.average(guess, weights=leverage)
    trust = float(np.clip((leverage * centred) @ truth / max(float(leverage @ centred**2), 1e-12), 0, 1))
    residuals = truth - trust * guess
    shift = np.average(residuals, weights=np.where(sure, 1e-9, weights))
    values = trust * predictions + shift
    values[drawn] += weights * (residuals - shift)

    mean, spread = weighted(values, stands_for, groups)
    labels, mean = int(drawn.sum()), min(max(mean, 0), 1)
    labelling = float(leverage @ np.square(residuals - shift)) / len(outcomes) ** 2
    # If no label disagrees with its prediction, the next one still might: count one such label's worth.
    doubt = float(leverage.mean()) / len(outcomes) ** 2
    variance = spread.variance + max(doubt - labelling, 0)
    units = min(spread.units, float(weights.sum() ** 2 / np.square(weights).sum()))
    spread = Spread(variance, spread.design_effect, min(spread.clusters, labels), units)
    return Corrected(values, mean, *bounded_interval(mean, spread), labels, max(labelling, doubt), spread)


def correct_rate(
    probabilities: Floats, outcomes: Floats, chances: Floats, groups: Groups | None, stands_for: Floats | None = None
) -> Corrected:
    """As `correct`, after recalibrating the judge's probabilities, which brings most of the saving in labels.

    Each labelled case is predicted by a fit that did not see it, so the correction stays honest.
    """
    drawn = ~np.isnan(outcomes)
    if drawn.sum() > _ENOUGH_TO_FIT:  # Copies of labelled cases can be many. Those that stand for others matter most.
        drawn[np.flatnonzero(drawn)[np.argsort(chances[drawn], kind="stable")[_ENOUGH_TO_FIT:]]] = False
    odds = logistic.logit(probabilities)[:, None]
    known = odds[drawn], outcomes[drawn], np.ones(drawn.sum())
    prior = np.array([0.0, 1.0])
    predictions = logistic.predict(odds, logistic.fit(*known, prior, _FIRMNESS))
    predictions[drawn] = logistic.held_out(*known, np.arange(drawn.sum()), prior, _FIRMNESS)
    return correct(predictions, outcomes, chances, groups, stands_for)
