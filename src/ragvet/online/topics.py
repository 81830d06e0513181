"""Grouping questions by what they are about."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ragvet.cases.words import terms
from ragvet.models.local import LocalModels

Vectors = NDArray[np.float32]
_LONGEST = 300
_REMEMBERED = 20_000
_BY_WORDS = 0.6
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


def topical_likeness(questions: Sequence[str], vectors: Vectors) -> Vectors:
    """For each two questions. Embeddings alone group by a question's form, so shared rare words count for more."""
    bags = [set(terms(question[:_LONGEST])) for question in questions]
    counts = Counter(chain.from_iterable(bags))
    columns = {term: column for column, term in enumerate(term for term, count in counts.items() if count > 1)}
    words = np.zeros((len(bags), len(columns)), np.float32)
    for row, bag in enumerate(bags):
        for term in bag & columns.keys():
            words[row, columns[term]] = math.log(len(bags) / counts[term])
    words, meanings = _unit(words), _unit(vectors - vectors.mean(axis=0))
    return np.asarray(_BY_WORDS * words @ words.T + (1 - _BY_WORDS) * meanings @ meanings.T, np.float32)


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
