"""From judges' probabilities to the chance that a person would pass the answer."""

import math
from dataclasses import dataclass, field

import numpy as np

from ragvet.stats import logistic
from ragvet.stats.estimates import Floats, Groups, critical, spread_of

DIMENSIONS = ("faithful", "relevant", "complete")
FEWEST_LABELS = 20
_FIRMNESS = 1.0


@dataclass(frozen=True)
class Fit:
    """A logistic model of one dimension. One that is not `adopted` guides draws for review, and no verdict."""

    coefficients: list[float]
    labels: int
    adopted: bool

    def __call__(self, votes: Floats) -> Floats:
        return logistic.predict(features_of(votes), np.array(self.coefficients))


@dataclass(frozen=True)
class Calibrator:
    """Version 0 has no fits, and leaves the judges as they are."""

    version: int = 0
    fits: dict[str, Fit] = field(default_factory=dict)


@dataclass(frozen=True)
class Examples:
    """Labelled cases. `votes` has a column of probabilities for each judge, with NaN for a missing vote."""

    votes: Floats
    passed: Floats
    weights: Floats
    groups: Groups

    def held_out(self) -> Floats:
        """Each example's probability from a fit that saw nothing of its group."""
        return logistic.held_out(
            features_of(self.votes), self.passed, self.weights, self.groups, _prior(self), _FIRMNESS
        )


def features_of(votes: Floats) -> Floats:
    """Log-odds. A missing vote is 0, for neither side."""
    return np.nan_to_num(logistic.logit(votes))


def majority(votes: Floats) -> Floats:
    """The median probability, which is on the majority's side. It is NaN for a tie and where nobody voted."""
    count, passes = (~np.isnan(votes)).sum(axis=1), (votes >= 0.5).sum(axis=1)
    ordered, rows = np.sort(votes, axis=1), np.arange(len(votes))
    median = (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
    return np.where(2 * passes == count, np.nan, median)


def fit_dimension(examples: Examples) -> Fit | None:
    """One judge is always recalibrated. A panel's weights replace its majority only if they are clearly better."""
    if len(examples.passed) < FEWEST_LABELS:
        return None
    coefficients = logistic.fit(
        features_of(examples.votes), examples.passed, examples.weights, _prior(examples), _FIRMNESS
    )
    adopted = examples.votes.shape[1] == 1 or _beats_majority(examples)
    return Fit([round(float(c), 6) for c in coefficients], len(examples.passed), adopted)


def _prior(examples: Examples) -> Floats:
    """Until labels say otherwise, the judges are right as they are and count alike."""
    judges = examples.votes.shape[1]
    return np.array([0.0] + [1 / judges] * judges)


def _beats_majority(examples: Examples) -> bool:
    voted = majority(examples.votes)
    majority_right = np.where(np.isnan(voted), 0.5, (voted >= 0.5) == examples.passed)
    gains = (((examples.held_out() >= 0.5) == examples.passed) - majority_right) * examples.weights
    spread = spread_of(gains, examples.groups)
    return spread.clusters > 1 and bool(gains.mean() > critical(spread.clusters - 1, 0.05) * math.sqrt(spread.variance))
