"""Differences between two runs on the same cases."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ragvet.stats.estimates import Estimate, Floats, Groups, Spread, critical, spread_of


@dataclass(frozen=True)
class Paired:
    """Each case's change, candidate minus baseline."""

    changes: Floats
    groups: Groups

    def estimate(self) -> Estimate:
        if not len(self.changes):
            return Estimate(None, None, None, 0)
        return Estimate(
            float(self.changes.mean()), self.lower_bound(0.025), -self.lower_bound(0.025, -1), len(self.changes)
        )

    def lower_bound(self, risk: float, sign: int = 1) -> float:
        """The true change, times `sign`, is below this with probability `risk`."""
        mean, spread, sizes = sign * float(self.changes.mean()), self._spread, np.abs(self.changes)
        z = critical(spread.clusters - 1, risk)
        if ((sizes == 0) | (sizes == 1)).all():
            # With no variation to measure clustering by, each cluster counts as one case.
            size = len(self.changes) / spread.design_effect if spread.variance else spread.units
            moved = float(sizes.mean())
            return _tango_bound((moved + mean) / 2, (moved - mean) / 2, size, z)
        # However alike the changes seen so far, one more cluster could fall by the whole scale.
        return mean - max(z * math.sqrt(spread.variance), 1 / (spread.units + 1))

    @cached_property
    def _spread(self) -> Spread:
        return spread_of(self.changes, self.groups)

    def chance_of_fall(self) -> float:
        """A one-sided p-value for "no worse". For single pass-or-fail cases it is McNemar's test."""
        sums = np.bincount(self.groups, self.changes)
        scale = math.sqrt(float(sums @ sums))
        return NormalDist().cdf(float(sums.sum()) / scale) if scale > 1e-12 else 1.0

    def cases_to_settle(self, margin: float) -> int | None:
        """How many cases would prove non-inferiority four times in five, if the change is as observed."""
        room = float(self.changes.mean()) + margin
        if room <= 1e-9:
            return None
        spread, z = self._spread, NormalDist().inv_cdf
        clustering = spread.design_effect if spread.variance else len(self.changes) / spread.units
        variance = max(spread.variance * len(self.changes), clustering * margin * (1 - margin))
        return max(math.ceil((z(0.95) + z(0.8)) ** 2 * variance / room**2), len(self.changes) + 1)


def _tango_bound(rose: float, fell: float, size: float, z: float) -> float:
    """Tango's score interval. The normal one passes a candidate that is worse by the margin up to 12% of the time."""
    from scipy.optimize import brentq

    def excess(change: float) -> float:
        linear = (2 - rose + fell) * change - rose - fell
        likeliest_fall = (math.sqrt(max(linear**2 + 8 * fell * change * (1 - change), 0)) - linear) / 4
        return rose - fell - change - z * math.sqrt(max(2 * likeliest_fall + change * (1 - change), 0) / size)

    low, high = -1 + 1e-12, rose - fell - 1e-12
    return float(brentq(excess, low, high)) if high > low and excess(low) > 0 > excess(high) else -1.0
