"""Which of traffic's questions an eval set does not cover, and which topics they form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ragvet.models.local import LocalModels
from ragvet.online.topics import embed_questions, nested_groups, topical_likeness, typical_first
from ragvet.stats.estimates import Floats, Mask

USUALLY_OUTSIDE = 0.05
_SAME = 0.95
_SMALLEST_SHARE, _FEWEST = 0.05, 5
_BY_CHANCE = 0.001


class Gaps(NamedTuple):
    """`topics` list positions in traffic, most typical first. `closeness` is each case's to its nearest question."""

    uncovered: Mask
    topics: list[list[int]]
    closeness: Floats


def find_gaps(models: LocalModels, cases: Sequence[str], traffic: Sequence[str]) -> Gaps:
    """The set reaches as far as 95% of its own cases lie from their nearest other, not counting near copies.

    A topic is new if it is 5% of traffic, has next to no cases, and either lies out of reach or has too few of them
    for chance to explain.
    """
    from scipy.stats import hypergeom

    size, vectors = len(traffic), embed_questions(models, [*traffic, *cases])
    likeness, among = vectors[:size] @ vectors[size:].T, vectors[size:] @ vectors[size:].T
    reach, usual = np.quantile(np.where(among >= _SAME, 0, among).max(axis=1), [USUALLY_OUTSIDE, 0.75])
    nearest = likeness.max(axis=1)
    uncovered = nearest < reach

    found = []
    for group, _ in nested_groups(topical_likeness([*traffic, *cases], vectors)):
        members = [at for at in group if at < size]
        held = len(group) - len(members)
        if len(members) >= max(_SMALLEST_SHARE * size, _FEWEST) and 5 * held / len(cases) <= len(members) / size:
            chance = float(hypergeom.cdf(held, len(vectors), len(cases), len(group)))
            # A popular question has few cases for its share, and is covered all the same if one of them is near.
            if uncovered[members].mean() >= 0.6 or (chance <= _BY_CHANCE and np.median(nearest[members]) < usual):
                found.append((chance, members))
    topics, taken = [], np.zeros(size, bool)
    for _, members in sorted(found):
        if not taken[members].any():
            topics.append(typical_first(members, vectors))
            taken[members] = True
    return Gaps(uncovered | taken, sorted(topics, key=len, reverse=True), likeness.max(axis=0))
