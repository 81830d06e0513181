"""Starting, ramping and ending experiments."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace

from ragvet.assignment import CANDIDATE, CONTROL
from ragvet.datasets.versions import find_version
from ragvet.errors import ConflictError, InputError
from ragvet.settings import check_name
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment, Stage, find_experiment, load_experiments, save_experiment
from ragvet.store.releases import load_releases

MOST_VARIANTS = 10


def new_experiment(name: str, settings: Mapping[str, Mapping[str, object]], dataset: str | None) -> Experiment:
    """One that takes no traffic yet. The first variant is the control."""
    for one in (name, *settings):
        check_name(one)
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


def _own_running(database: Database, name: str) -> Experiment:
    experiment = find_experiment(database, name)
    if load_releases(database, name):
        raise ConflictError(f"The release '{name}' runs this experiment. Halt or promote the release instead.")
    if not experiment.running:
        raise ConflictError(f"The experiment '{name}' has ended.")
    return experiment
