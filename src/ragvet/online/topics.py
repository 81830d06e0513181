"""Grouping questions by what they are about."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragvet.cases.case import Case
from ragvet.cases.words import terms
from ragvet.models.local import LocalModels

Vectors = NDArray[np.float32]
_LONGEST = 300
_REMEMBERED = 20_000
_BY_WORDS = 0.8
_NEIGHBOURS = 10
_OPENING = re.compile(
    r"^(?:(?:(?:hi|hello|hey)(?: there)?|excuse me|please|(?:a |one |quick )+question|i have a question"
    r"|good \w+(?=[,!.])|안녕\w*|저기요?|혹시|궁금한데요?|궁금한 게 있는데요?|질문이 있는데요?)[,.:!~\s]+)+",
    re.IGNORECASE,
)
_known: dict[int, Vectors] = {}


def embed_questions(models: LocalModels, questions: Sequence[str]) -> Vectors:
    """A server meets mostly the same questions from one look to the next, so their vectors are kept."""
    if len(_known) > _REMEMBERED:
        _known.clear()
    found = {question: _known.get(hash(question)) for question in questions}
    new = sorted((question for question, vector in found.items() if vector is None), key=len)
    parts = [[question[:_LONGEST] for question in new[start : start + 64]] for start in range(0, len(new), 64)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for question, vector in zip(new, chain.from_iterable(threads.map(models.embed, parts)), strict=True):
            found[question] = _known[hash(question)] = vector
    return np.array([found[question] for question in questions], np.float32)


def subject_of(case: Case) -> str:
    """What a case asks, without its greeting. A follow-up often names its subject only in the user's earlier turns."""
    turns = [case.question, *(turn.content for turn in reversed(case.history) if turn.role == "user")]
    return " ".join(_OPENING.sub("", turn) or turn for turn in turns)[:_LONGEST]


def possible_topics(vectors: Vectors, words: Vectors, fewest: float, most: float) -> Vectors:
    """A row for each cluster of such a size, with how surely each question belongs to it, from 0 to 1.

    Meaning finds broad subjects, and shared rare words find named ones, so clusters come from each in turn.
    """
    meanings, words = _unit(vectors - vectors.mean(axis=0)), _unit(words)
    by_meaning = meanings @ meanings.T
    views = by_meaning, _BY_WORDS * words @ words.T + (1 - _BY_WORDS) * by_meaning
    return np.vstack([_soft_clusters(likeness, fewest, most) for likeness in views])


def _soft_clusters(likeness: Vectors, fewest: float, most: float) -> Vectors:
    """One short question says little, so each is blended with its neighbours, who then vote on where it belongs."""
    neighbours = _neighbours(likeness)
    blended = likeness + 2 * neighbours @ likeness
    blended = blended + 2 * neighbours @ blended.T
    lengths = np.sqrt(np.maximum(np.diag(blended), 1e-12))
    groups = [group for group, _ in nested_groups(blended / lengths / lengths[:, None]) if fewest <= len(group) <= most]
    members = np.zeros((len(likeness), len(groups)), np.float32)
    for column, group in enumerate(groups):
        members[group, column] = 1
    votes = np.clip(neighbours @ members, 0, 1).T
    return np.asarray(votes**1.5 / (votes**1.5 + (1 - votes) ** 1.5), np.float32)


def _neighbours(likeness: Vectors) -> Any:
    """A sparse matrix. Each row adds up to 1, over the question's nearest others and those that it is nearest to."""
    from scipy.sparse import csr_array

    size = len(likeness)
    count = min(_NEIGHBOURS, size - 1)
    others = likeness - 3 * np.eye(size, dtype=np.float32)
    rows, columns = np.repeat(np.arange(size), count), np.argpartition(-others, count - 1)[:, :count].ravel()
    links = csr_array((np.maximum(likeness[rows, columns], 1e-6), (rows, columns)), (size, size))
    links = links + links.T
    return csr_array(links / links.sum(axis=1)[:, None])


def weigh_words(questions: Sequence[str]) -> Vectors:
    """A column for each word that a few questions share. Rare words weigh more."""
    bags = [set(terms(question[:_LONGEST])) for question in questions]
    counts = Counter(chain.from_iterable(bags))
    telling = [term for term, count in counts.items() if 1 < count <= max(0.15 * len(bags), 10)]
    columns = {term: column for column, term in enumerate(telling)}
    words = np.zeros((len(bags), len(columns)), np.float32)
    for row, bag in enumerate(bags):
        for term in bag & columns.keys():
            words[row, columns[term]] = math.sqrt(math.log(len(bags) / counts[term]))
    return words


def nested_groups(likeness: Vectors) -> list[tuple[list[int], float]]:
    """Every group that average linkage forms, tightest first, with the mean likeness of its two halves."""
    from scipy.cluster.hierarchy import linkage

    groups = [([at], 1.0) for at in range(len(likeness))]
    if len(groups) > 1:
        for one, other, gap, _ in linkage(np.maximum(1 - likeness[np.triu_indices(len(groups), 1)], 0), "average"):
            groups.append((groups[int(one)][0] + groups[int(other)][0], 1 - gap))
    return groups


def clusters(vectors: Vectors, alike: float) -> list[list[int]]:
    """The largest groups whose members have this mean cosine."""
    widest = {at: group for group, likeness in nested_groups(vectors @ vectors.T) if likeness >= alike for at in group}
    return [group for at, group in widest.items() if at == group[0]]


def typical_first(members: Sequence[int], vectors: Vectors) -> list[int]:
    own = vectors[list(members)]
    return [members[at] for at in np.argsort(-own @ own.sum(axis=0), kind="stable")]


def _unit(rows: Vectors) -> Vectors:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))
