"""A release as it is stored, and taking a step: its record, its traffic and its alert change together or not at all."""

import secrets
import time
from dataclasses import asdict, dataclass, replace

from pydantic import TypeAdapter
from pydantic_core import to_json

from ragvet.assignment import CANDIDATE, CONTROL
from ragvet.calibration.calibrator import Calibrator
from ragvet.errors import NotFoundError
from ragvet.evaluation.run import stale_key
from ragvet.online.experiments import with_stage
from ragvet.release.alerts import raise_alert
from ragvet.release.machine import Evidence, Standing, Step
from ragvet.report.release import Entry, Forecast
from ragvet.settings import GateSettings, Policy
from ragvet.store import releases as store
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment, find_experiment, save_experiment
from ragvet.store.marks import write_mark
from ragvet.store.runs import find_record

AUTOMATIC = "ragvet"
_QUIET = ("started", "advanced")


@dataclass(frozen=True)
class Release:
    """All but the last three fields are frozen at the start. `baseline` and `candidate` are the runs' ids.

    `calibrators` are by their judges' fingerprint. `review` maps each case for people to whether it must pass.
    """

    name: str
    baseline: str
    candidate: str
    started: float
    policy: Policy
    rules: GateSettings
    calibrators: dict[str, Calibrator]
    follow_up_seconds: float
    forecast: Forecast
    review: dict[str, bool]
    standing: Standing
    reasons: list[str]
    steps: int = 0

    @property
    def is_going(self) -> bool:
        return self.standing.state in ("canary", "degraded")


_RELEASE, _ENTRY = TypeAdapter(Release), TypeAdapter(Entry)


def list_releases(database: Database, *names: str) -> list[Release]:
    """Newest first."""
    return sorted(map(_RELEASE.validate_json, store.load_releases(database, *names)), key=lambda one: -one.started)


def find_release(database: Database, name: str) -> Release:
    if not (found := list_releases(database, name)):
        raise NotFoundError(f"There is no release '{name}'. `ragvet release list` names them.")
    return found[0]


def history_of(database: Database, name: str) -> list[Entry]:
    return [_ENTRY.validate_json(body) for body in store.load_steps(database, find_release(database, name).name)]


def take_step(
    database: Database, old: Release, step: Step, by: str, evidence: Evidence | None = None
) -> Release | None:
    """None if the release has moved on since `old` was read, in which case nothing changes."""
    new = replace(old, standing=step.standing, reasons=step.reasons, steps=old.steps + 1)
    state, share = step.standing.state, step.standing.share(old.policy)
    with database.transaction(exclusive=True):
        entry = Entry(time.time(), step.event, by, state, share, step.reasons, asdict(evidence) if evidence else None)
        if not store.save_step(database, old.name, old.steps, to_json(new).decode(), to_json(entry).decode()):
            return None
        save_experiment(database, _follow(find_experiment(database, old.name), old, new, entry))
        if step.event == "overruled":
            note = f"The eval set is stale: the release {old.name} passed on it, and harmed users."
            write_mark(database, stale_key(find_record(database, old.candidate)), note)
        if step.event not in _QUIET:
            kind = state if step.event in ("overruled", "promoted", "rolled back") else step.event
            summary = f"Release {old.name}: {kind}, with {share:.0%} of users on the candidate."
            details = {"release": old.name, "state": state, "share": share, "by": by}
            raise_alert(database, (old.name, old.started, old.steps), f"release.{kind}", summary, step.reasons, details)
    return new


def _follow(experiment: Experiment, old: Release, new: Release, entry: Entry) -> Experiment:
    """The experiment, assigning as the release now requires."""
    if entry.state != "canary":
        ended = entry.time if experiment.running else experiment.ended
        return replace(experiment, ended=ended, released=CANDIDATE if entry.state == "released" else CONTROL)
    if not experiment.running:
        # Traffic from before was not split at random, or has been looked at already.
        anew = replace(experiment, salt=secrets.token_hex(8), stages=[], ended=None)
        experiment = replace(anew, since=entry.time, resumed=bool(old.steps))
    if len(experiment.stages) > new.standing.stage:
        return experiment
    return with_stage(experiment, {CONTROL: 1 - entry.share, CANDIDATE: entry.share}, entry.time)
