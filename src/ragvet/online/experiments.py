"""Starting, reading and ending experiments."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from ragvet.assignment import CANDIDATE, CONTROL
from ragvet.calibration.calibrator import Calibrator
from ragvet.datasets.versions import find_version
from ragvet.errors import ConflictError, InputError
from ragvet.online.analysis import Analysis
from ragvet.online.judged import with_quality
from ragvet.online.signals import read_signals
from ragvet.report.experiment import ExperimentResult
from ragvet.settings import NAME
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment, Stage, find_experiment, load_experiments, save_experiment, save_look
from ragvet.store.marks import read_mark, write_mark
from ragvet.store.releases import load_releases

MOST_VARIANTS = 10
LAG_SECONDS = 300
"""For so long after a change of shares, applications may still be assigning by the old ones."""
_RESULT = TypeAdapter(ExperimentResult)


def new_experiment(name: str, settings: Mapping[str, Mapping[str, object]], dataset: str | None) -> Experiment:
    """One that takes no traffic yet. The first variant is the control."""
    for one in (name, *settings):
        if not re.fullmatch(NAME, one):
            raise InputError(f"'{one[:50]}' cannot be a name. Use up to 100 letters, digits, -, _ and dots.")
    declared = {variant: {key: str(value) for key, value in own.items()} for variant, own in settings.items()}
    return Experiment(name, secrets.token_hex(8), declared, next(iter(settings)), dataset=dataset)


def start_experiment(
    database: Database,
    name: str,
    shares: Mapping[str, float],
    settings: Mapping[str, Mapping[str, object]],
    dataset: str | None = None,
) -> Experiment:
    """Starting the same one again changes nothing."""
    planned = check_shares(shares or dict.fromkeys(settings if len(settings) > 1 else (CONTROL, CANDIDATE), 1.0))
    if unknown := settings.keys() - planned.keys():
        raise InputError(f"There are settings for '{min(unknown)[:50]}', which is not one of: {', '.join(planned)}.")
    version = find_version(database, dataset).hash if dataset else None
    experiment = new_experiment(name, {variant: settings.get(variant, {}) for variant in planned}, version)
    with database.transaction(exclusive=True):
        if old := load_experiments(database, name).get(name):
            if not old.running or (old.settings, old.stages[0].shares) != (experiment.settings, planned):
                raise ConflictError(f"There is another experiment '{name}'. Choose a new name.")
            return old
        save_experiment(database, experiment := with_stage(experiment, planned, time.time()))
    return experiment


def check_shares(shares: Mapping[str, float]) -> dict[str, float]:
    """Scaled to add up to 1, with a variant named control first."""
    if not 2 <= len(shares) <= MOST_VARIANTS or not all(1e-6 <= share <= 1e6 for share in shares.values()):
        raise InputError(f"An experiment has 2 to {MOST_VARIANTS} variants, each with a share above 0.")
    return {name: shares[name] / sum(shares.values()) for name in sorted(shares, key=lambda name: name != CONTROL)}


def with_stage(experiment: Experiment, shares: Mapping[str, float], now: float) -> Experiment:
    return replace(
        experiment, stages=[*experiment.stages, Stage(now, {name: shares[name] for name in experiment.settings})]
    )


def ramp_experiment(database: Database, name: str, shares: Mapping[str, float]) -> Experiment:
    with database.transaction(exclusive=True):
        experiment = _own_running(database, name)
        if shares.keys() != experiment.settings.keys():
            raise InputError(f"Give a share for each of: {', '.join(experiment.settings)}.")
        save_experiment(database, experiment := with_stage(experiment, check_shares(shares), time.time()))
    return experiment


def stop_experiment(database: Database, name: str, winner: str | None) -> Experiment:
    """From now on everyone gets the winner, or else control."""
    with database.transaction(exclusive=True):
        experiment = _own_running(database, name)
        if winner not in (None, *experiment.settings):
            raise InputError(f"The winner must be one of: {', '.join(experiment.settings)}.")
        save_experiment(
            database, experiment := replace(experiment, ended=time.time(), released=winner or experiment.released)
        )
    return experiment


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


def _own_running(database: Database, name: str) -> Experiment:
    experiment = find_experiment(database, name)
    if load_releases(database, name):
        raise ConflictError(f"The release '{name}' runs this experiment. Halt or promote the release instead.")
    if not experiment.running:
        raise ConflictError(f"The experiment '{name}' has ended.")
    return experiment
