"""Means with 95% intervals that allow for clustered cases."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Estimate:
    """`value` is None when nothing was scored. `unscored` counts the other cases by status."""

    value: float | None
    low: float | None
    high: float | None
    scored: int
    unscored: dict[str, int] = field(default_factory=dict)


def estimate_mean(
    values: NDArray[np.float64],
    groups: NDArray[np.integer] | None = None,
    unscored: dict[str, int] | None = None,
) -> Estimate:
    """The mean of scores between 0 and 1.

    The interval is Wilson's, at the number of coin flips that would give the mean its cluster-robust
    variance. A normal interval covers as little as 83% near 0 and 1, and has no width when all agree.
    """
    count = len(values)
    if not count:
        return Estimate(None, None, None, 0, unscored or {})
    mean = float(values.mean())
    residuals = values - mean
    independent = float(np.square(residuals).sum()) / count / max(count - 1, 1)
    sizes = np.ones(count)
    if groups is not None:
        sizes = np.bincount(groups).astype(np.float64)
        residuals, sizes = np.bincount(groups, residuals).astype(np.float64)[sizes > 0], sizes[sizes > 0]
    clusters = len(sizes)
    clustered = float(np.square(residuals).sum()) / count**2 * clusters / max(clusters - 1, 1)
    # With few clusters the robust variance can come out below the plain one by luck alone.
    variance = max(clustered, independent)
    if clusters > 1 and variance > 1e-18:
        flips = mean * (1 - mean) / variance * (_Z / _critical(clusters - 1)) ** 2
    else:
        flips = count**2 / float(np.square(sizes).sum())
    # One more cluster could lie at either end of the scale, however alike the ones seen so far are.
    low, high = _wilson(mean, max(flips, 1))
    low, high = min(low, mean * clusters / (clusters + 1)), max(high, (mean * clusters + 1) / (clusters + 1))
    return Estimate(mean, max(low, 0.0), min(high, 1.0), count, unscored or {})


_Z = 1.959963984540054


def _critical(degrees: int) -> float:
    if degrees > 1000:  # Student's t is the normal to three digits here, and SciPy is slow to import.
        return _Z
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def _wilson(mean: float, flips: float) -> tuple[float, float]:
    pull = _Z**2 / flips
    half = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    return (mean + pull / 2 - half) / (1 + pull), (mean + pull / 2 + half) / (1 + pull)
