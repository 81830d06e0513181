"""Means with 95% intervals that allow for clustered cases."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Groups = NDArray[np.integer]
Mask = NDArray[np.bool_]
Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """`value` is None when nothing was scored. `unscored` counts the other cases by status."""

    value: float | None
    low: float | None
    high: float | None
    scored: int
    unscored: dict[str, int] = field(default_factory=dict)


class Spread(NamedTuple):
    """The variance of a mean. `units` is how many independent cases there are if each cluster is all alike."""

    variance: float
    design_effect: float
    clusters: int
    units: float


def spread_of(values: Floats, groups: Groups | None) -> Spread:
    count = len(values)
    residuals = values - values.mean()
    independent = float(np.square(residuals).sum()) / count / max(count - 1, 1)
    if groups is None:
        return Spread(independent, 1.0, count, count)
    sizes = np.bincount(groups)
    clusters = int(np.count_nonzero(sizes))
    clustered = float(np.square(np.bincount(groups, residuals)).sum()) / count**2 * clusters / max(clusters - 1, 1)
    # With few clusters the robust variance can come out below the plain one by luck alone.
    effect = max(clustered / independent, 1.0) if independent > 1e-18 else 1.0
    return Spread(independent * effect, effect, clusters, count**2 / float(np.square(sizes).sum()))


def weighted(values: Floats, weights: Floats | None, groups: Groups | None) -> tuple[float, Spread]:
    """The mean and its spread. `weights` say how many cases each one stands for."""
    if weights is None:
        return float(values.mean()), spread_of(values, groups)
    mean = float(weights @ values / weights.sum())
    spread = spread_of((values - mean) * weights / weights.mean(), groups)
    sizes = weights if groups is None else np.bincount(groups, weights)
    return mean, spread._replace(units=float(sizes.sum() ** 2 / (sizes @ sizes)))


def estimate_mean(
    values: Floats, groups: Groups | None = None, unscored: dict[str, int] | None = None, weights: Floats | None = None
) -> Estimate:
    if not len(values) or (weights is not None and not weights.any()):
        return Estimate(None, None, None, 0, unscored or {})
    mean, spread = weighted(values, weights, groups)
    mean = min(max(mean, float(values.min())), float(values.max()))  # Rounding can carry it past them.
    low = high = None
    if values.min() >= 0 and values.max() <= 1:
        low, high = bounded_interval(mean, spread)
    elif spread.clusters > 1:
        half = critical(spread.clusters - 1) * math.sqrt(spread.variance)
        low, high = mean - half, mean + half
    return Estimate(mean, low, high, len(values), unscored or {})


def bounded_interval(mean: float, spread: Spread) -> tuple[float, float]:
    """Wilson's interval, at the number of coin flips that would give a mean between 0 and 1 this variance.

    A normal interval covers as little as 83% near 0 and 1, and has no width when all cases agree.
    """
    clusters, flips = spread.clusters, spread.units
    if clusters > 1 and spread.variance > 1e-18 and 0 < mean < 1:
        flips = max(mean * (1 - mean) / spread.variance * (Z / critical(clusters - 1)) ** 2, 1)
    pull = Z**2 / flips
    half = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = (mean + pull / 2 - half) / (1 + pull), (mean + pull / 2 + half) / (1 + pull)
    # One more cluster could lie at either end of the scale, however alike the ones seen so far are.
    low, high = min(low, mean * clusters / (clusters + 1)), max(high, (mean * clusters + 1) / (clusters + 1))
    return max(low, 0.0), min(high, 1.0)


def critical(degrees: int, tail: float = 0.025) -> float:
    """The value that Student's t exceeds with this probability."""
    if degrees >= 30:  # This series is right to three decimals here, and SciPy is slow to import.
        z = NormalDist().inv_cdf(1 - tail)
        return z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees, 1), 1 - tail))
