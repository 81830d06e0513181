"""Reading an experiment's traffic, and keeping the result of each look at it."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from ragvet.calibration.calibrator import Calibrator
from ragvet.online.analysis import Analysis
from ragvet.online.judged import with_quality
from ragvet.online.signals import read_signals
from ragvet.report.experiment import ExperimentResult
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment, save_look
from ragvet.store.marks import read_mark, write_mark

LAG_SECONDS = 300
"""For so long after a change of shares, applications may still be assigning by the old ones."""
_RESULT = TypeAdapter(ExperimentResult)


def read_rows(
    database: Database, experiment: Experiment, window: float, frozen: Mapping[str, Calibrator] = {}
) -> pl.DataFrame:
    """What `Analysis` takes. `frozen` has calibrators to use in place of today's, by their judges' fingerprint."""
    rows = read_signals(database, window, experiment.name)
    starts = np.array([stage.start for stage in experiment.stages] or [np.inf])
    if experiment.since:
        rows = rows.filter(pl.col("time" if experiment.resumed else "received") >= experiment.since)
    # A clock that is wrong, or a replayed log, must not hide an interaction that arrived while the experiment ran.
    when = pl.when(pl.col("time") < starts[0]).then("received").otherwise(pl.min_horizontal("time", "received"))
    rows = rows.with_columns(when=when).filter(
        pl.col("when") <= ((experiment.ended or np.inf) if experiment.stages else 0)
    )
    stages, arrived = (
        np.searchsorted(starts[1:], rows[name].to_numpy(), side="right") for name in ("when", "received")
    )
    early = (stages != arrived) | ((stages > 0) & (rows["when"].to_numpy() - starts[stages] < LAG_SECONDS))
    return with_quality(database, rows.with_columns(stage=stages, early=early), frozen)


def analysis_of(
    database: Database, experiment: Experiment, window: float, frozen: Mapping[str, Calibrator] = {}
) -> Analysis:
    rows = read_rows(database, experiment, window, frozen)
    return Analysis(
        rows,
        list(experiment.settings),
        [stage.shares for stage in experiment.stages],
        may_come_late=bool(experiment.since),
    )


def take_look(database: Database, experiment: Experiment, analysis: Analysis) -> ExperimentResult:
    """The result, which is kept for the pages. Each time that traffic has grown by 3%, so is a point for its chart."""
    result = analysis.result(experiment.name, experiment.settings, running=experiment.running)
    size, key = sum(variant.interactions for variant in result.variants.values()), f"result:{experiment.salt}"
    point = {
        metric: {variant: (found.value, found.low, found.high) for variant, found in outcome.differences.items()}
        for metric, outcome in result.metrics.items()
    }
    with database.transaction(exclusive=True):
        charted = last.body["charted"] if (last := read_mark(database, key)) else 0
        if size > 1.03 * charted and any(point.values()):
            save_look(database, experiment.salt, time.time(), point)
            charted = size
        write_mark(database, key, {"charted": charted, "result": result})
    return result


def last_look(database: Database, experiment: Experiment) -> tuple[float, ExperimentResult] | None:
    mark = read_mark(database, f"result:{experiment.salt}")
    return mark and (mark.time, replace(_RESULT.validate_python(mark.body["result"]), running=experiment.running))
