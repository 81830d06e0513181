"""From the table of results to the summary of a run."""

from collections import Counter

import numpy as np
import polars as pl

from ragvet.diagnosis import judged_retrieval
from ragvet.diagnosis.advice import NEXT_STEPS
from ragvet.diagnosis.tree import PASS, SMALL_TALK, Cause
from ragvet.generation import metrics
from ragvet.report.summary import CauseShare, Summary
from ragvet.scores import Status
from ragvet.stats.estimates import Estimate, estimate_mean
from ragvet.store.runs import RunRecord

_TESTS = {
    "retrieved": "evidence retrieved (needs passage text, or labels and ids)",
    "faithful": "faithful (needs an answer and passage text)",
    "agrees": "agrees with the reference (needs a reference)",
    "complete": "complete (needs a reference, or passages that answer)",
}


def summarize(record: RunRecord, table: pl.DataFrame) -> Summary:
    groups = table["group"].rank("dense").to_numpy()

    def estimate(values: pl.Series, statuses: pl.Series) -> Estimate:
        scored = values.is_not_null().to_numpy()
        unscored = dict(sorted(Counter(statuses.filter(~scored)).items()))
        return estimate_mean(values.cast(pl.Float64).to_numpy()[scored], groups[scored], unscored)

    def estimates(names: list[str] | tuple[str, ...]) -> dict[str, Estimate]:
        return {name: estimate(table[name], table[f"{name}_status"]) for name in names if name in table}

    # A rate with no probability behind it lacks a value only for want of an input or of the judge.
    lack = table["judge_failed"].replace_strict({True: Status.JUDGE_FAILED.value, False: Status.NOT_APPLICABLE.value})
    rates = {
        name: estimate(table[name], table.get_column(f"p_{name}_status", default=lack))
        for name in ("retrieved", "faithful", "relevant", "complete", "abstained")
    }
    return Summary(
        run=record.name or record.id,
        id=record.id,
        cases=table.height,
        sampled_from=record.about.sampled_from,
        judges=list(record.about.judges),
        retrieval=estimates([*record.about.measures, *judged_retrieval.METRICS]),
        generation=estimates(metrics.METRICS),
        rates=rates,
        causes=_causes(table, groups),
        passed=int((table["cause"] == PASS.name).sum()),
        small_talk=int((table["cause"] == SMALL_TALK.name).sum()),
        judge_failed=int(table["judge_failed"].sum()),
        label_gaps=table.filter("label_gap")["id"].to_list(),
        skipped=_skipped(table),
        remarks=_remarks(table, record.about.measures),
        notes=record.about.notes,
        stopped=record.about.stopped,
    )


def _causes(table: pl.DataFrame, groups: np.ndarray) -> list[CauseShare]:
    counts = Counter(map(Cause._make, table.select("cause", "cause_detail").iter_rows()))
    shares = []
    for cause in sorted(filter(counts.get, NEXT_STEPS), key=lambda cause: -counts[cause]):
        members = (table["cause"] == cause.name) & table["cause_detail"].eq_missing(cause.detail)
        share = estimate_mean(members.cast(pl.Float64).to_numpy(), groups)
        shares.append(CauseShare(cause.name, cause.detail, counts[cause], share, NEXT_STEPS[cause]))
    return shares


def _skipped(table: pl.DataFrame) -> dict[str, int]:
    """The tests that passing cases were spared for want of an input."""
    passing = table.filter(pl.col("cause") == PASS.name, pl.col("abstained").ne_missing(True))
    return {test: count for fact, test in _TESTS.items() if (count := passing[fact].null_count())}


def _remarks(table: pl.DataFrame, measures: list[str]) -> dict[str, dict[str, int]]:
    """For each metric, how many cases carry each note."""
    columns = dict.fromkeys(measures, "ranking_note")
    columns |= {
        c.removesuffix("_note"): c
        for c in table.columns
        if c.endswith("_note") and not c.startswith(("p_", "ranking_"))
    }
    counts = {column: dict(Counter(table[column].drop_nulls()).most_common(5)) for column in set(columns.values())}
    return {metric: counts[column] for metric, column in columns.items() if counts[column]}
