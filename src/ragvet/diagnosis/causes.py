"""The cause tree applied to a whole table. Cases share a few combinations of facts, so each is diagnosed once."""

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from ragvet.diagnosis.tree import FINE, PASS, RETRIEVAL_MISS, Cause, Facts, diagnose

_FACTS = [fact.name for fact in fields(Facts)]
REVIEW = Cause("undiagnosed", "review")
FAULTLESS = pl.when(pl.col("cause") != REVIEW.name).then(pl.col("cause").is_in(FINE))
"""Whether no fault was found, and null where the judge could not tell."""


def with_causes(table: pl.DataFrame, ties: Sequence[str]) -> pl.DataFrame:
    """Adds `cause`, `cause_detail` and `cause_evidence`. For each name in `ties`, `tie_<name>` marks a tied vote."""
    keys = [*_FACTS, *(f"tie_{name}" for name in ties)]
    # One number for each combination is far quicker to match on than a score of columns.
    codes = np.zeros(table.height, np.int64)
    for key in keys:
        codes = 3 * codes + table[key].cast(pl.Int8).fill_null(2).to_numpy()
    _, firsts, combination = np.unique(codes, return_index=True, return_inverse=True)
    combinations = table.select(keys)[firsts]
    found = [_diagnose_row(row, ties) for row in combinations.iter_rows(named=True)]
    causes = pl.DataFrame(found, {"cause": pl.String, "cause_detail": pl.String}, orient="row")
    missed = pl.col("cause") == RETRIEVAL_MISS.name
    return table.hstack(causes[combination]).with_columns(
        cause_detail=pl.when(missed).then(pl.coalesce("miss_detail", "cause_detail")).otherwise("cause_detail"),
        cause_evidence=pl.when(missed).then("miss_evidence"),
        cause_chunk=pl.when(missed).then("miss_chunk"),
        label_gap=pl.col("has_labels") & pl.col("retrieved").eq_missing(False) & (pl.col("cause") == PASS.name),
    )


def _diagnose_row(row: dict[str, Any], ties: Sequence[str]) -> Cause:
    """A tie matters only if the cause depends on how it falls."""
    facts = Facts(**{name: row[name] for name in _FACTS})
    tied = [name for name in ties if row[f"tie_{name}"]]
    outcomes = product((True, False), repeat=len(tied))
    causes = {diagnose(replace(facts, **dict[str, Any](zip(tied, outcome, strict=True)))) for outcome in outcomes}
    return causes.pop() if len(causes) == 1 else REVIEW
