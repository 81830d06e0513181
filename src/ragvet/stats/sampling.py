"""Drawing a fixed number of items, each with a known probability."""

import numpy as np

from ragvet.stats.estimates import Floats, Groups, Mask

# This share of every draw is uniform, which bounds the weight that any one label can get.
UNIFORM_SHARE = 0.25


def draw(usefulness: Floats, available: Mask, count: int, seed: int) -> tuple[Groups, Floats]:
    """The drawn positions, and the probability that each item has, or would have had were it available."""
    count = min(count, int(available.sum()))
    sizes = UNIFORM_SHARE + (1 - UNIFORM_SHARE) * usefulness / usefulness[available].mean()
    chances = sizes * count / sizes[available].sum()
    while (certain := available & (chances >= 1)).any() and chances[available].max() > 1 + 1e-9:
        rest = available & ~certain
        chances = np.where(certain, 1.0, sizes * (count - certain.sum()) / max(sizes[rest].sum(), 1e-300))
    chances = np.minimum(chances, 1.0)
    # Systematic sampling over a shuffled list gives exactly `count` items and exactly these probabilities.
    generator = np.random.default_rng(seed)
    order = generator.permutation(np.flatnonzero(available))
    marks = np.searchsorted(np.cumsum(chances[order]), generator.uniform(1e-6, 1 - 1e-6) + np.arange(count))
    return order[marks], chances
