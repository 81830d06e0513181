"""Which of traffic's questions an eval set does not cover, and which topics they form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ragvet.models.local import LocalModels
from ragvet.online.topics import Vectors, embed_questions, possible_topics, typical_first, weigh_words
from ragvet.stats.estimates import Floats, Groups, Mask

USUALLY_OUTSIDE = 0.05
_SAME = 0.95
_SMALLEST_SHARE, _FEWEST = 0.05, 5
_SUREST = 0.98
# Unchanged traffic reaches these odds about one time in fifty.
_ENOUGH_ODDS = 2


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
    size, questions = len(traffic), [*traffic, *cases]
    vectors, words = embed_questions(models, questions), weigh_words(questions)
    likeness, among = vectors[:size] @ vectors[size:].T, vectors[size:] @ vectors[size:].T
    reach, usual = np.quantile(np.where(among >= _SAME, 0, among).max(axis=1), [USUALLY_OUTSIDE, 0.75])
    nearest = likeness.max(axis=1)
    uncovered = nearest < reach

    fewest = max(_SMALLEST_SHARE * size, _FEWEST)
    belonging = possible_topics(vectors, words, 0.8 * fewest, 0.6 * len(questions))
    inside, log_odds = belonging > 0.5, _log_odds_of_no_cases(belonging, size)
    topics, taken = [], np.zeros(size, bool)
    for at in np.argsort(-log_odds, kind="stable"):
        members, held = np.flatnonzero(inside[at, :size]), inside[at, size:].mean()
        if len(members) < fewest or 5 * held > len(members) / size or taken[members].any():
            continue
        # Averaging over every cluster that was tried is what allows for having tried so many.
        alike = inside[:, members].mean(axis=1) > 0.5
        odds = np.exp(np.minimum(log_odds[alike], 50)).sum() / len(log_odds)
        # A popular question has few cases for its share, and is covered all the same if one of them is near.
        lacking = odds >= _ENOUGH_ODDS and np.median(nearest[members]) < usual
        if (lacking or uncovered[members].mean() >= 0.8) and not _is_only_wording(words, members, size):
            topics.append(typical_first(members.tolist(), vectors))
            taken[members] = True
    return Gaps(uncovered | taken, sorted(topics, key=len, reverse=True), likeness.max(axis=0))


def _log_odds_of_no_cases(belonging: Vectors, size: int) -> Floats:
    """For each cluster, the likelihood ratio of "the set has none of it" to "cases fall among traffic at random".

    The first `size` questions are traffic. A case that only half belongs counts only half against the cluster.
    """
    share, outside = 1 - size / belonging.shape[1], 1 - _SUREST * belonging.astype(np.float64)
    of_traffic = np.log((1 - share * outside[:, :size]) / (1 - share))
    return np.asarray(of_traffic.sum(axis=1) + np.log(outside[:, size:]).sum(axis=1))


def _is_only_wording(words: Vectors, members: Groups, size: int) -> bool:
    """A stock phrase makes a cluster too. Without its commonest words, its questions lead to cases as others do."""
    counts = (words[members] > 0).sum(axis=0)
    rest = words[:, (counts > 0) & (counts < 0.3 * len(members))]
    shared = rest[members] @ rest.T
    shared[np.arange(len(members)), members] = 0
    pull = shared**3
    to_cases = pull[:, size:].sum(axis=1) / np.maximum(pull.sum(axis=1), 1e-9)
    return bool(to_cases.mean() > 0.65 * (1 - size / len(words)))
