"""Watching all traffic for a sudden fall, whatever caused it, and the gold labels for age."""

import time

import polars as pl

from ragvet.cases.times import DAY, HOUR
from ragvet.online.analysis import Analysis
from ragvet.online.judged import with_quality
from ragvet.online.signals import SIGNALS, recent_signals
from ragvet.release.alerts import raise_alert
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.labels import newest_label_time

_HOURS = (1, 24)
# The watch never ends, so chance must be ruled out firmly; and in heavy traffic, a trifle would pass that test alone.
_ERRORS, _SMALLEST = 4.5, 0.05


def watch_traffic(database: Database, settings: Settings) -> None:
    """The last hour, and the last day, are each held against the week before. A metric alerts once a day."""
    now = time.time()
    rows = with_quality(database, recent_signals(database, settings.live.follow_up_seconds, 8)).with_columns(
        stage=0, early=False
    )
    for hours in _HOURS:
        period = pl.when(pl.col("time") > now - HOUR * hours).then(pl.lit("now")).otherwise(pl.lit("before"))
        analysis = Analysis(rows.with_columns(variant=period), ["before", "now"], [])
        for name in settings.release.guardrails:
            found = analysis.contrast(name)
            if found and -SIGNALS[name].better * found.value > max(_ERRORS * found.cautious, _SMALLEST):
                summary = f"{name} is {abs(100 * found.value):.1f} points worse in the last {hours} h than before."
                raise_alert(database, (name, now // DAY), "traffic.anomaly", summary, [], {"metric": name})


def watch_labels(database: Database, settings: Settings) -> None:
    """Old labels vouch for the judge on old traffic. This alerts again each time that as long has passed."""
    newest, days = newest_label_time(database), settings.live.stale_labels_days
    if newest and (periods := (time.time() - newest) // (days * DAY)):
        summary = f"No label has been added for {(time.time() - newest) / DAY:.0f} days."
        reasons = ["The judge's calibration may no longer fit the traffic. Label a sample of it."]
        raise_alert(database, ("labels", newest, periods), "labels.stale", summary, reasons, {})
