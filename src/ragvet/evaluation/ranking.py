"""Scoring a ranking file against a qrels file."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ragvet.retrieval.measures import compute, measures_at, parse_measures
from ragvet.retrieval.trec import judge_ranking
from ragvet.stats.estimates import Estimate, estimate_mean


def evaluate_ranking(
    qrels: Path, ranking: Path, measure_names: Sequence[str], min_grade: float
) -> tuple[dict[str, Estimate], pl.DataFrame, list[str]]:
    """Each measure's mean, a row for each judged query, and notes on the files."""
    measures = parse_measures(measure_names) or measures_at(10)
    queries, judged, notes = judge_ranking(qrels, ranking)
    values = compute(judged, measures, min_grade)
    estimates = {name: estimate_mean(column) for name, column in values.items()}
    return estimates, pl.DataFrame({"id": queries, **values}), notes
