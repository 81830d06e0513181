"""Ranking measures with trec_eval's definitions, computed for all queries at once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragvet.errors import InputError
from ragvet.stats.estimates import Floats

Integers = NDArray[np.int64]

NAMES = ("recall", "hit_rate", "precision", "mrr", "ndcg", "map")


@dataclass(frozen=True)
class Measure:
    name: str
    k: int | None = None

    def __str__(self) -> str:
        return self.name if self.k is None else f"{self.name}@{self.k}"


def parse_measures(written: Iterable[str]) -> list[Measure]:
    measures = []
    for text in (part.strip() for item in written for part in item.split(",")):
        match = re.fullmatch(rf"({'|'.join(NAMES)})(?:@([1-9]\d{{0,8}}))?", text.lower())
        if not match or match[0] == "precision":
            raise InputError(
                f"'{text}' is not a measure. Use recall@k, hit_rate@k, precision@k, mrr, ndcg@k or map, "
                "with k at least 1: for example ndcg@10."
            )
        measures.append(Measure(match[1], int(match[2]) if match[2] else None))
    return list(dict.fromkeys(measures))


def measures_at(*cutoffs: int) -> list[Measure]:
    cut = [Measure(name, k) for name in ("recall", "hit_rate", "precision", "ndcg") for k in cutoffs]
    return [*cut, Measure("mrr"), Measure("map")]


@dataclass(frozen=True)
class Judgements:
    """One entry for each positive label, with the rank at which it was retrieved, from 1, or 0 if it was not.

    Several labels share a rank when one passage holds several pieces of evidence. Recall counts each of
    them; the other measures count that passage once.
    """

    queries: int
    query: Integers
    grade: Floats
    rank: Integers


def compute(judged: Judgements, measures: Iterable[Measure], min_grade: float = 0) -> dict[str, Floats]:
    """Each measure for each query. Grades below `min_grade` are not relevant, but still add gain to nDCG."""

    def total(query: Integers, weights: Floats | None = None) -> Floats:
        return np.bincount(query, weights, judged.queries).astype(np.float64)

    def share(part: Floats, whole: Floats) -> Floats:
        return np.divide(part, whole, out=np.zeros(judged.queries), where=whole > 0)

    order = np.lexsort((-judged.grade, judged.query << 32 | judged.rank))
    query, grade, rank = judged.query[order], judged.grade[order], judged.rank[order]
    counted = np.ones(len(query), bool)
    counted[1:] = (rank[1:] == 0) | (rank[1:] != rank[:-1]) | (query[1:] != query[:-1])
    relevant = grade >= min_grade

    scores = {}
    for measure in measures:
        k = measure.k or np.iinfo(np.int64).max
        within = (rank > 0) & (rank <= k)
        hit = within & relevant & counted
        match measure.name:
            case "recall":
                value = share(total(query[within & relevant]), total(query[relevant]))
            case "hit_rate":
                value = np.minimum(total(query[hit]), 1)
            case "precision":
                value = total(query[hit]) / k
            case "mrr":
                value = total(query[hit], (_places(query[hit]) == 1) / rank[hit])
            case "map":
                value = share(total(query[hit], _places(query[hit]) / rank[hit]), total(query[relevant & counted]))
            case _:
                gained = within & counted
                best = np.flatnonzero(counted)[np.lexsort((-grade[counted], query[counted]))]
                place = _places(query[best])
                ideal = total(query[best], grade[best] / np.log2(place + 1) * (place <= k))
                value = share(total(query[gained], grade[gained] / np.log2(rank[gained] + 1)), ideal)
        scores[str(measure)] = value
    return scores


def _places(query: Integers) -> Integers:
    """Each entry's place among those of its query, from 1. The entries are sorted by query."""
    counts = np.bincount(query)
    return np.arange(1, len(query) + 1) - np.repeat(np.cumsum(counts) - counts, counts)
