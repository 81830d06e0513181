"""From a run's results to its summary."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import polars as pl

from ragvet.calibration.review import certify
from ragvet.cases.labels import VERDICTS
from ragvet.diagnosis import judged_retrieval
from ragvet.diagnosis.advice import NEXT_STEPS, UNTRACED
from ragvet.diagnosis.tree import FINE, PASS, RETRIEVAL_MISS, SMALL_TALK, Cause
from ragvet.evaluation.results import FEWEST_TO_CORRECT, Results
from ragvet.generation import metrics
from ragvet.models.usage import Usage
from ragvet.report.summary import CauseShare, Rate, Slice, Summary
from ragvet.scores import Status
from ragvet.stats.corrected import correct
from ragvet.stats.estimates import Estimate, estimate_mean
from ragvet.stats.slices import worse_slices

MORE_LABELS = 100
MOST_TAGS = 200
UNRANKED = (*FINE, "undiagnosed")
_TESTS = {
    "retrieved": "evidence retrieved (needs passage text, or labels and ids)",
    "faithful": "faithful (needs an answer and passage text)",
    "agrees": "agrees with the reference (needs a reference)",
    "complete": "complete (needs a reference, or passages that answer)",
}


def summarize(results: Results, name: str, usage: Usage, notes: list[str]) -> Summary:
    table, about = results.table, results.record.about
    statuses = [f"{metric}_status" for metric in (*judged_retrieval.METRICS, *metrics.METRICS, *about.criteria)]
    failed = [pl.col(column) == Status.JUDGE_FAILED.value for column in statuses if column in table]
    return Summary(
        run=name,
        id=results.record.id,
        cases=table.height,
        sampled_from=about.sampled_from,
        judges=about.judges,
        calibrator=results.calibrator.version,
        dataset=about.dataset,
        commit=about.commit,
        system=about.system,
        retrieval=_estimates(results, [*about.measures, *judged_retrieval.METRICS]),
        generation=_estimates(results, [*metrics.METRICS, *about.criteria, *about.functions]),
        rates={name: rate_of(results, name) for name in (*VERDICTS, "abstained")},
        causes=_causes(results),
        slices=_slices(results),
        passed=int((table["cause"] == PASS.name).sum()),
        small_talk=int((table["cause"] == SMALL_TALK.name).sum()),
        judge_failed=table.filter(pl.any_horizontal("judge_failed", *failed)).height,
        label_gaps=table.filter("label_gap")["id"].to_list(),
        skipped=_skipped(table),
        remarks=_remarks(table, about.measures),
        usage=usage,
        notes=about.notes + notes,
        stopped=about.stopped,
    )


def _estimate(results: Results, values: pl.Series, statuses: pl.Series) -> Estimate:
    scored = values.is_not_null().to_numpy()
    unscored = dict(sorted(statuses.filter(~scored).value_counts().iter_rows()))
    return estimate_mean(
        values.cast(pl.Float64).to_numpy()[scored], results.groups[scored], unscored, results.weights(scored)
    )


def _estimates(results: Results, names: Iterable[str]) -> dict[str, Estimate]:
    table = results.table
    return {name: _estimate(results, table[name], table[f"{name}_status"]) for name in names if name in table}


def rate_of(results: Results, name: str) -> Rate:
    table = results.table
    # A verdict with no probability behind it lacks a value only for want of an input or of the judge.
    lack = (
        pl.when("judge_failed").then(pl.lit(Status.JUDGE_FAILED.value)).otherwise(pl.lit(Status.NOT_APPLICABLE.value))
    )
    status = pl.col(f"p_{name}_status") if f"p_{name}_status" in table else lack
    statuses = table.select(pl.when(f"tie_{name}").then(pl.lit("review")).otherwise(status)).to_series()
    judged = _estimate(results, table[name], statuses)
    if not (corrected := results.corrected(name)):
        return Rate(**asdict(judged))
    unscored = {status: count for status, count in judged.unscored.items() if status != "review"}
    more = min(MORE_LABELS, len(corrected.values) - corrected.labels)
    return Rate(
        *(corrected.value, corrected.low, corrected.high, len(corrected.values), unscored),
        labels=results.certified(name)[2],
        uncorrected=judged.value,
        more_labels={"labels": more, "half_width": corrected.half_width_with(more)} if more else None,
    )


def _causes(results: Results) -> list[CauseShare]:
    table = results.table
    labelled = np.where(results.labelled, 1.0, np.nan)
    usable, chances, labels = certify(results.rounds, labelled, np.ones(table.height, bool))
    by_people = results.table_by_people if labels >= FEWEST_TO_CORRECT else table
    counts = Counter(
        {Cause(name, detail): n for name, detail, n in table.group_by("cause", "cause_detail").len().rows()}
    )
    seen = {*counts, *map(Cause._make, by_people.select("cause", "cause_detail").unique().rows())}

    shares: list[CauseShare] = []
    weights = results.weights()
    if weights is not None and not weights.any():
        return shares
    later = counts[PASS]
    # From the end of the tree back, so that `later` counts the cases that got past this cause's test.
    for cause in (cause for cause in reversed(NEXT_STEPS) if cause in seen):
        members = (pl.col("cause") == cause.name) & pl.col("cause_detail").eq_missing(cause.detail)
        judged, human = (t.select(members.cast(pl.Float64)).to_series().to_numpy() for t in (table, by_people))
        share = Rate(**asdict(estimate_mean(judged, results.groups, weights=weights)))
        if by_people is not table:
            fixed = correct(judged, human * usable, chances, results.groups, weights)
            share = Rate(fixed.value, fixed.low, fixed.high, table.height, labels=labels, uncorrected=share.value)
        past = later - sum(
            count for other, count in counts.items() if other.name == cause.name and _after(other, cause)
        )
        # A fixed case still has the later tests to pass, as often as the cases that reached them did.
        recoverable = (share.value or 0) * table.height * (counts[PASS] / past if past else 1)
        recovered = None if cause.name == "undiagnosed" else round(recoverable)
        advice = UNTRACED if cause == RETRIEVAL_MISS and table["miss_evidence"].count() else NEXT_STEPS[cause]
        shares.insert(0, CauseShare(cause.name, cause.detail, counts[cause], share, advice, recovered))
        later += 0 if cause.name == "undiagnosed" else counts[cause]
    return sorted(shares, key=lambda cause: -(cause.share.value or 0))


def _after(one: Cause, other: Cause) -> bool:
    order = list(NEXT_STEPS)
    return order.index(one) > order.index(other)


def _slices(results: Results) -> list[Slice]:
    table = results.table
    tags = table["tags"].explode().drop_nulls().value_counts().sort("count", "tags", descending=[True, False])["tags"]
    if tags.is_empty():
        return []
    decided = ~table["cause"].is_in(UNRANKED[1:]).to_numpy()
    table, groups, weights = table.filter(decided), results.groups[decided], results.weights(decided)
    failed = (table["cause"] != PASS.name).to_numpy()
    members = {tag: mask for tag in tags.head(MOST_TAGS) if (mask := table["tags"].list.contains(tag).to_numpy()).any()}
    worse = worse_slices(failed, members, groups) if members else set()
    slices = []
    for tag, mask in members.items():
        causes = Counter(table["cause"].filter(mask & failed)).most_common()
        failing = estimate_mean(failed[mask] * 1.0, groups[mask], weights=None if weights is None else weights[mask])
        slices.append(Slice(tag, failing, {cause: count / int(mask.sum()) for cause, count in causes}, tag in worse))
    return sorted(slices, key=lambda one: (not one.worse, -(one.failing.value or 0)))


def _skipped(table: pl.DataFrame) -> dict[str, int]:
    """The tests that passing cases were spared for want of an input."""
    passing = table.filter(pl.col("cause") == PASS.name, pl.col("abstained").ne_missing(True))
    return {test: count for fact, test in _TESTS.items() if (count := passing[fact].null_count())}


def _remarks(table: pl.DataFrame, measures: list[str]) -> dict[str, dict[str, int]]:
    """For each metric, how many cases carry each note."""
    noted = [c for c in table.columns if c.endswith("_note") and not c.startswith(("p_", "ranking_"))]
    columns = dict.fromkeys(measures, "ranking_note") | {column.removesuffix("_note"): column for column in noted}
    counts = {column: dict(Counter(table[column].drop_nulls()).most_common(5)) for column in set(columns.values())}
    return {metric: counts[column] for metric, column in columns.items() if counts[column]}
