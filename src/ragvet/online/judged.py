"""Judged traffic. Each day's is a run, whose rows also say which interaction each is and how many it stands for."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from ragvet.calibration.calibrator import Calibrator
from ragvet.cases.labels import VERDICTS
from ragvet.cases.times import DAY, HOUR
from ragvet.diagnosis import judged_retrieval
from ragvet.diagnosis.causes import FAULTLESS
from ragvet.evaluation.recent import recent_run
from ragvet.generation import metrics
from ragvet.store.database import Database
from ragvet.store.runs import RunRecord, list_runs

TRAFFIC, NEW_CASES = "live traffic", "new cases from traffic"
"""The sources of the runs that hold users' own words. No file can be called either."""
RATES = ("quality", *VERDICTS, "abstained")
SCORES = (*judged_retrieval.METRICS, *metrics.METRICS)
_LIVE = {
    "live_seq": pl.Int64,
    "live_key": pl.Int64,
    "live_time": pl.Float64,
    "live_experiment": pl.String,
    "live_variant": pl.String,
}
_TEXTS = ("run", "run_id", "id", "group", "thumbs", "cause", "cause_detail")
_SCHEMA = _LIVE | dict.fromkeys(_TEXTS, pl.String) | dict.fromkeys(("live_weight", *RATES, *SCORES), pl.Float64)
_ENOUGH_REPRESENTED = 0.8


def run_name(time: float) -> str:
    return f"traffic-{datetime.fromtimestamp(time, UTC):%F}"


def traffic_runs(database: Database, since: float = 0) -> list[RunRecord]:
    """Oldest first. When the judge changes, a new run takes over its day's name, and the old one no longer counts."""
    records = [r for r in list_runs(database) if r.about.source == TRAFFIC and r.name and r.status != "unfinished"]
    return sorted((r for r in records if (r.name or "") >= run_name(min(since, 4e9))), key=lambda r: r.name or "")


def read_judged(database: Database, since: float, frozen: Mapping[str, Calibrator] = {}) -> pl.DataFrame:
    """From the day of `since` on. `quality` is 1 where no fault was found, and null where the judge could not tell."""
    frames = [pl.DataFrame(schema=_SCHEMA)]
    for record in traffic_runs(database, since):
        results = recent_run(database, record.id).results
        if (calibrator := frozen.get(record.about.fingerprint, results.calibrator)) != results.calibrator:
            results = replace(results, calibrator=calibrator)
        table = results.table.with_columns(quality=FAULTLESS, run=pl.lit(record.name), run_id=pl.lit(record.id))
        frames.append(table.select(pl.col(name).cast(kind) for name, kind in _SCHEMA.items()))
    return pl.concat(frames)


def with_quality(database: Database, traffic: pl.DataFrame, frozen: Mapping[str, Calibrator] = {}) -> pl.DataFrame:
    """Adds `quality` and its `weight` to the interactions that were judged."""
    judged = read_judged(database, traffic.select(pl.col("time").min()).item() or float("inf"), frozen)
    verdicts = judged.filter(pl.col("live_weight") > 0).select("quality", seq="live_seq", weight="live_weight")
    return traffic.join(verdicts.drop_nulls(), "seq", "left", maintain_order="left")


def with_live(table: pl.DataFrame, interactions: pl.DataFrame) -> pl.DataFrame:
    """A run's rows, with what is known of the interactions that they are, in the same order."""
    live = interactions.select(pl.col(name.removeprefix("live_")).alias(name) for name in _LIVE)
    return table.hstack(live).with_columns(group=interactions["user"].cast(pl.String))


def weigh(table: pl.DataFrame, traffic: pl.DataFrame) -> pl.DataFrame:
    """Sets each row's `thumbs`, and its weight among the interactions of its hour that were, or were not, disliked.

    An hour in which one of those kinds has no judged case would be biased, so it gets no weight. If that leaves out
    too much, the day is weighed as one.
    """
    day = table.select(pl.col("live_time").first() // DAY).item()
    traffic = traffic.filter(pl.col("error").is_not_null(), pl.col("time") // DAY == day)
    traffic = traffic.with_columns(
        judged=pl.col("seq").is_in(table["live_seq"].implode()), down=pl.col("thumbs").eq_missing(0)
    )
    for span in (HOUR, DAY):
        period = pl.col("time") // span
        judged = pl.col("judged").sum().over(period, "down")
        weighed = traffic.with_columns(live_weight=pl.len().over(period, "down") / judged, whole=judged > 0)
        weighed = weighed.with_columns(whole=pl.col("whole").all().over(period))
        if weighed["whole"].sum() >= _ENOUGH_REPRESENTED * weighed.height:
            break
    thumbs = pl.col("thumbs").replace_strict({1.0: "up", 0.0: "down"}, default=None, return_dtype=pl.String)
    found = weighed.filter("judged").select(thumbs, live_seq="seq", live_weight=pl.col("live_weight") * pl.col("whole"))
    table = table.drop("thumbs", "live_weight", strict=False).join(found, "live_seq", "left", maintain_order="left")
    return table.with_columns(pl.col("live_weight").fill_null(0))
