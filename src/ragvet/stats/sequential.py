"""Differences between an experiment's arms, with intervals that hold however often they are looked at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragvet.stats.estimates import Floats, Groups, Mask

RISK = 0.05
TUNED_FOR = 1000
"""The number of users at which an interval is narrowest for its size. It is low, so that harm shows early."""
FEWEST_USERS = 10
"""With fewer in either arm, the normal approximation raises false alarms."""


@dataclass(frozen=True)
class Cells:
    """One user's total in one stage and arm, and what it is a total over: ratings, say. `users` count from 0."""

    users: Groups
    stages: Groups
    treated: Mask
    totals: Floats
    counts: Floats


@dataclass(frozen=True)
class Contrast:
    """Treated minus control. `size` is the number of users in an even split that would be as informative.

    `error` is the usual standard error, with Welch's `degrees`. Bounds use the `cautious` one, which is never smaller.
    """

    value: float
    error: float
    degrees: float
    cautious: float
    size: float

    def bounds(self, risk: float = RISK, *, sides: int = 2) -> tuple[float, float]:
        """With one side, each bound is wrong at some look with at most this risk. With two, either is."""
        half = multiple(self.size, risk, TUNED_FOR, sides) * self.cautious
        return self.value - half, self.value + half

    def size_to_resolve(self, effect: float, risk: float = RISK, *, sides: int = 2) -> float:
        """The size at which the bounds would lie this far from the value."""
        size = self.size
        for _ in range(20):  # The multiple changes so slowly that this settles in a few turns.
            size = max(self.size * (multiple(size, risk, TUNED_FOR, sides) * self.cautious / effect) ** 2, 1)
        return size


def multiple(size: float, risk: float, tuned_for: float, sides: int) -> float:
    """How many standard errors wide an asymptotic confidence sequence is (Waudby-Smith et al.)."""
    both = risk * 2 / sides
    spread = size * (-2 * math.log(both) + math.log(1 - 2 * math.log(both))) / tuned_for
    odds = math.sqrt(spread + 1) / both + (sides == 1)
    return math.sqrt(2 * (spread + 1) / spread * math.log(odds))


def contrast(cells: Cells, *, is_rate: bool) -> Contrast | None:
    """The arms are compared within each stage, so that a ramp cannot pass time off as treatment.

    Stages are then pooled. Errors are summed by user, who may return in several stages and may change arms.
    """
    if not len(cells.users):
        return None
    cell, width = 2 * cells.stages + cells.treated, 2 * (int(cells.stages.max()) + 1)

    def sums(values: Floats | None) -> Floats:
        return np.bincount(cell, values, width).reshape(-1, 2).astype(np.float64)

    users, counts = sums(None), np.maximum(sums(cells.counts), 1e-300)
    usable = users.min(axis=1) >= 2
    if users[usable].sum(axis=0).min() < FEWEST_USERS:
        return None
    totals, everyone = sums(cells.totals), np.maximum(users.sum(axis=1), 1)
    information = usable * users.prod(axis=1) / everyone
    shares, means = information / information.sum(), totals / counts
    leverage = shares[:, None] / counts * usable[:, None]

    signed = leverage * [-1, 1] * np.sqrt(users / np.maximum(users - 1, 1))
    errors = signed.ravel()[cell] * (cells.totals - means.ravel()[cell] * cells.counts)
    variance = float(np.square(np.bincount(cells.users, errors)).sum())
    by_arm = sums(np.square(errors)).sum(axis=0)
    degrees = by_arm.sum() ** 2 / max((by_arm**2 / (users[usable].sum(axis=0) - 1)).sum(), 1e-300)

    # A small arm can look steady by luck. So allow for the spread of both arms together, and for one unseen event.
    pooled = totals.sum(axis=1) / counts.sum(axis=1)
    spread = sums(np.square(cells.totals - pooled[cells.stages] * cells.counts)).sum(axis=1) / everyone
    cautious = max(variance, float((spread[:, None] * users * leverage**2).sum()))
    cautious += is_rate * float(np.square(shares[:, None] / np.maximum(users, 1)).sum())
    value = float(shares @ (means[:, 1] - means[:, 0]))
    return Contrast(value, math.sqrt(variance), float(degrees), math.sqrt(cautious), 4 * float(information.sum()))


def mismatch_log_odds(counts: Sequence[int], shares: Sequence[float]) -> float:
    """The evidence that users were not split by these shares: a Dirichlet mixture against the plan, as log odds."""
    odds = math.lgamma(100) - math.lgamma(100 + sum(counts))
    for count, share in zip(counts, shares, strict=True):
        odds += math.lgamma(100 * share + count) - math.lgamma(100 * share) - count * math.log(share)
    return odds
