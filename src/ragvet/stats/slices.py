"""Finding the slices of a run that really fail more often than the rest."""

from collections.abc import Mapping

import numpy as np

from ragvet.stats.estimates import Groups, Mask, spread_of


def worse_slices(failed: Mask, slices: Mapping[str, Mask], groups: Groups) -> set[str]:
    """Fisher's exact test of each slice against the rest, on counts shrunk for clustering, with Holm's correction."""
    from scipy.stats import hypergeom

    effect = spread_of(failed.astype(np.float64), groups).design_effect
    chances = {}
    for name, members in slices.items():
        counts = [members & failed, members & ~failed, ~members & failed, ~members & ~failed]
        bad, good, other_bad, other_good = (round(int(count.sum()) / effect) for count in counts)
        total = bad + good + other_bad + other_good
        chances[name] = float(hypergeom.sf(bad - 1, total, bad + other_bad, bad + good)) if bad else 1.0
    worse: set[str] = set()
    for name in sorted(chances, key=chances.__getitem__):
        if chances[name] > 0.05 / (len(chances) - len(worse)):
            break
        worse.add(name)
    return worse
