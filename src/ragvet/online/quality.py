"""How live traffic is doing: over time, by variant, and which questions keep going wrong."""

import time
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import polars as pl

from ragvet.cases.times import DAY, HOUR
from ragvet.errors import JudgeDownError
from ragvet.evaluation.labelling import FREQUENT
from ragvet.models.local import LocalModels
from ragvet.online.judged import RATES, SCORES, read_judged
from ragvet.online.signals import SIGNALS, recent_signals
from ragvet.online.topics import clusters, embed_questions, typical_first
from ragvet.report.live import BadTopic, Example, LiveReport, Period
from ragvet.settings import Settings
from ragvet.stats.estimates import Estimate, estimate_mean
from ragvet.store.database import Database
from ragvet.store.marks import write_mark
from ragvet.store.traffic import load_interactions

DAYS = 30
_MOST_CLUSTERED = 1000
_LISTED = 20
_ALIKE = 0.75
_FROM_USERS = [name for name in SIGNALS if name != "quality"]


def live_report(database: Database, settings: Settings, days: float = DAYS) -> LiveReport:
    """Also tells the label queue which cases are frequent failures."""
    since = time.time() - days * DAY
    signals = recent_signals(database, settings.live.follow_up_seconds, days)
    everything = read_judged(database, since).filter(pl.col("live_time") >= since)
    judged = everything.rename(lambda name: name.removeprefix("live_"))
    span = HOUR if (signals.select(pl.col("time").max() - pl.col("time").min()).item() or 0) < 2 * DAY else DAY
    keys = {"period": pl.col("time") // span * span, "arm": pl.concat_str("experiment", "variant", separator=" / ")}
    signals, judged = (frame.with_columns(**keys) for frame in (signals, judged))

    def split_by(key: str) -> list[tuple[float, pl.DataFrame, pl.DataFrame]]:
        parts, judged_parts = (frame.drop_nulls(key).partition_by(key, as_dict=True) for frame in (signals, judged))
        return [(name[0], parts[name], judged_parts.get(name, judged.clear())) for name in sorted(parts)]

    form, notes, frequent = "%F %H:00" if span < DAY else "%F", [], []
    try:
        frequent = _frequent_failures(database, settings, judged)
    except JudgeDownError as error:
        notes.append(f"Bad questions cannot be grouped: {error}")
    variants = sorted(split_by("arm"), key=lambda part: -part[1].height)[:_LISTED]
    return LiveReport(
        overall=_period(f"last {days:g} days", signals, judged),
        periods=[
            _period(datetime.fromtimestamp(at, UTC).strftime(form), *frames) for at, *frames in split_by("period")
        ],
        variants=sorted((_period(str(name), *frames) for name, *frames in variants), key=lambda period: period.name),
        frequent=frequent,
        disliked=latest_examples(database, everything.filter(thumbs="down", quality=1), _LISTED),
        run=judged["run"][-1] if judged.height else None,
        notes=notes,
    )


def latest_examples(database: Database, judged: pl.DataFrame, count: int) -> list[Example]:
    rows = judged.top_k(count, by="live_time").sort("live_time", descending=True)
    cases = load_interactions(database, rows["live_seq"].to_list())
    return [
        Example(run, case_id, cases[seq].question[:300])
        for run, case_id, seq in rows.select("run", "id", "live_seq").rows()
        if seq in cases
    ]


def _period(name: str, signals: pl.DataFrame, judged: pl.DataFrame) -> Period:
    by_user = signals.group_by("user").agg(pl.col(_FROM_USERS).mean(), pl.col(_FROM_USERS).count().name.suffix("/n"))
    rates = {}
    for signal in _FROM_USERS:
        if (seen := by_user.select(signal, f"{signal}/n").drop_nulls()).height:
            rates[signal] = estimate_mean(
                seen[signal].to_numpy(), weights=seen[f"{signal}/n"].cast(pl.Float64).to_numpy()
            )
    weighed = judged.filter(pl.col("weight") > 0).with_columns(pl.col("group").rank("dense"))
    causes = {
        cause: (pl.col("cause") == cause) * 1.0
        for cause in weighed.filter(pl.col("quality").ne_missing(1))["cause"].unique()
    }
    shares = _estimates(weighed, causes)
    return Period(
        name=name,
        interactions=int(signals["one_in"].sum()),
        judged=judged.height,
        rates=rates | _estimates(weighed, {rate: pl.col(rate) for rate in RATES}),
        scores=_estimates(weighed, {score: pl.col(score) for score in SCORES}),
        causes=dict(sorted(shares.items(), key=lambda pair: (-(pair[1].value or 0), pair[0]))),
    )


def _estimates(judged: pl.DataFrame, columns: dict[str, pl.Expr]) -> dict[str, Estimate]:
    scored = {
        name: judged.select(column.alias("value"), "group", "weight").drop_nulls() for name, column in columns.items()
    }
    return {
        name: estimate_mean(rows["value"].to_numpy(), rows["group"].to_numpy(), weights=rows["weight"].to_numpy())
        for name, rows in scored.items()
        if rows.height
    }


def _frequent_failures(database: Database, settings: Settings, judged: pl.DataFrame) -> list[BadTopic]:
    """Among the latest failures, so a share is of the traffic since the first of those."""
    bad = judged.filter(pl.col("quality").fill_null(pl.col("thumbs").ne_missing("down")) == 0).top_k(
        _MOST_CLUSTERED, by="time"
    )
    cases = load_interactions(database, bad["seq"].to_list())
    if (bad := bad.filter(pl.col("seq").is_in(list(cases)))).height < 2:
        return []
    first = bad.select(pl.col("time").min()).item() if bad.height == _MOST_CLUSTERED else 0
    everything = float(judged.filter(pl.col("time") >= first)["weight"].sum()) or np.inf
    questions = [cases[seq].question[:300] for seq in bad["seq"]]
    vectors = embed_questions(LocalModels(settings.models), questions)
    topics, alike = [], dict[str, dict[str, int]]()
    for group in (typical_first(group, vectors) for group in clusters(vectors, _ALIKE) if len(group) > 1):
        rows = bad[group]
        for run_id, case_id in rows.select("run_id", "id").iter_rows():
            alike.setdefault(run_id, {})[case_id] = len(group)
        examples, cause = (
            list(dict.fromkeys(questions[at] for at in group))[:3],
            Counter(rows["cause"]).most_common(1)[0][0],
        )
        topics.append(
            BadTopic(
                examples, float(rows["weight"].sum()) / everything, len(group), cause, rows["run"][0], rows["id"][0]
            )
        )
    write_mark(database, FREQUENT, alike)
    return sorted(topics, key=lambda topic: (-topic.share, -topic.cases))[:_LISTED]
