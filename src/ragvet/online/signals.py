"""What became of each interaction: what its user said and did next, and what the judge found."""

import time
from typing import NamedTuple

import polars as pl

from ragvet.cases.times import DAY
from ragvet.online.rephrasing import is_rephrased_next
from ragvet.store.database import Database
from ragvet.store.traffic import read_feedback, read_traffic, sample_traffic

MOST_OWN = 20


class Signal(NamedTuple):
    """`better` is 1 if more is better, -1 if less is, and 0 if that depends on the product."""

    better: int
    meaning: str


SIGNALS = {
    "satisfaction": Signal(1, "Thumbs up, of all thumbs"),
    "follow_up": Signal(-1, "The user soon asks again"),
    "rephrase": Signal(-1, "The user soon asks the same thing again"),
    "new_topic": Signal(0, "The user soon asks something else"),
    "feedback": Signal(0, "The user gives any feedback"),
    "negative_feedback": Signal(-1, "Thumbs down, of all interactions"),
    "handoff": Signal(-1, "A person takes over"),
    "error": Signal(-1, "The system crashes or sends nothing"),
    "quality": Signal(1, "The judge finds no fault"),
}
OWN = "own:"
"""The prefix of the columns that hold the user's own numeric events."""


def read_signals(database: Database, window: float, experiment: str) -> pl.DataFrame:
    """A row for each interaction, with a column for each signal but `quality`, null where it does not apply."""
    return with_signals(with_feedback(database, read_traffic(database, experiment=experiment)), window)


def recent_signals(database: Database, window: float, days: float) -> pl.DataFrame:
    """The same for all traffic of the last days. Each row stands for `one_in` interactions."""
    since = time.time() - days * DAY
    return with_signals(
        with_feedback(database, sample_traffic(database, since).filter(pl.col("time") >= since)), window
    )


def with_feedback(database: Database, traffic: pl.DataFrame) -> pl.DataFrame:
    """Adds `thumbs` as 1 or 0, `handoff`, and the most frequent of the user's own events."""
    first = traffic.select(pl.col("received").min()).item()
    # Feedback may arrive before its interaction does.
    said = read_feedback(database, float("inf") if first is None else first - 7 * DAY)
    said = said.join(traffic.select("key"), "key", "semi")
    own = said.filter(~pl.col("kind").is_in(["thumbs", "handoff"]))["kind"].value_counts()
    frequent = own.sort("count", "kind", descending=[True, False])["kind"].head(MOST_OWN).sort()
    names = {"thumbs": "thumbs", "handoff": "handoff"} | {kind: OWN + kind for kind in frequent}
    by_key = said.group_by("key").agg(
        pl.when((pl.col("kind") == kind).any()).then((pl.col("value") * (pl.col("kind") == kind)).sum()).alias(name)
        for kind, name in names.items()
    )
    return traffic.join(by_key, "key", "left")


def with_signals(traffic: pl.DataFrame, window: float) -> pl.DataFrame:
    """`window` is how soon, in seconds, a user's next question counts as a follow-up. Rows come sorted by user."""
    same = [pl.col(name) == pl.col(name).shift(-1) for name in ("user", "session")]
    again = (same[0] & same[1] & (pl.col("time").diff().shift(-1) <= window)).fill_null(False)
    rephrased, handoff = is_rephrased_next(), pl.col("handoff").eq_missing(1)
    signals = {
        "satisfaction": pl.col("thumbs"),
        "follow_up": again,
        "rephrase": again & rephrased,
        "new_topic": again & ~rephrased,
        "feedback": pl.col("thumbs").is_not_null() | handoff,
        "negative_feedback": pl.col("thumbs").eq_missing(0),
        "handoff": handoff,
        "error": pl.col("error").fill_null(False),
    }
    ordered = traffic.sort("user", "session", "time", "seq")
    return ordered.with_columns(signal.cast(pl.Float64).alias(name) for name, signal in signals.items())
