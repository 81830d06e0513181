"""What people do with a release: start it, read it, and step in."""

import shlex
import time

from ragvet.assignment import CANDIDATE, CONTROL
from ragvet.calibration.training import current_calibrator
from ragvet.errors import ConflictError, InputError
from ragvet.evaluation.run import Run, stale_key
from ragvet.online.experiments import new_experiment
from ragvet.release import machine
from ragvet.release.backfill import offline_verdict
from ragvet.release.forecast import forecast
from ragvet.release.records import Release, find_release, list_releases, take_step
from ragvet.release.review import choose_cases
from ragvet.release.service import service_level
from ragvet.report.release import Status
from ragvet.settings import Policy, Settings
from ragvet.store.calibration import calibrated_fingerprints
from ragvet.store.database import Database
from ragvet.store.experiments import load_experiments, save_experiment
from ragvet.store.marks import read_mark
from ragvet.store.runs import find_record

MAX_REASON = 2000


def start_release(
    database: Database, settings: Settings, name: str, baseline: Run, candidate: Run, policy: Policy, by: str
) -> Release:
    """Starting it again with the same runs changes nothing, so a pipeline may retry."""
    before, after = (run.results.record.about for run in (baseline, candidate))
    experiment = new_experiment(name, {CONTROL: before.system, CANDIDATE: after.system}, after.dataset_hash)
    if policy.primary == "quality" and not settings.live.per_hour:
        raise InputError("quality cannot be the primary metric, as [live] per_hour is 0 and no traffic is judged.")
    calibrators = {mark: current_calibrator(database, mark) for mark in calibrated_fingerprints(database)}
    offline = offline_verdict(baseline, candidate, settings.gate, calibrators)
    outlook, policy = forecast(database, settings, policy)
    step = machine.begin(policy, offline, now := time.time())
    review = choose_cases(candidate, policy.review_cases) if step.standing.state == "degraded" else {}
    frozen = policy, settings.gate, calibrators, settings.live.follow_up_seconds, outlook, review
    release = Release(name, baseline.id, candidate.id, now, *frozen, step.standing, step.reasons)
    with database.transaction(exclusive=True):
        for old in list_releases(database, name):
            if (old.baseline, old.candidate) == (baseline.id, candidate.id):
                return old
        if load_experiments(database, name):
            raise ConflictError(f"There is another release or experiment '{name}'. Choose a new name.")
        save_experiment(database, experiment)
        return take_step(database, release, step, by) or release


def intervene(database: Database, name: str, action: machine.Action, reason: str, by: str) -> Release:
    if not reason.strip() or len(reason) > MAX_REASON:
        raise InputError(f"Give a reason of up to {MAX_REASON:,} characters. It goes into the release's history.")
    with database.transaction(exclusive=True):
        release = find_release(database, name)
        if action == "halt" and release.standing.state == "halted":
            return release
        step = machine.intervene(release.policy, release.standing, action, reason.strip(), time.time())
        return take_step(database, release, step, by) or release


def status_of(database: Database, settings: Settings, release: Release) -> Status:
    standing, mark = release.standing, read_mark(database, f"waiting:{release.name}")
    baseline, candidate = (find_record(database, run_id) for run_id in (release.baseline, release.candidate))
    command = None
    if standing.state == "degraded":
        command = ["release", "review", release.name, "--out", "review.xlsx"]
    elif standing.state == "blocked" and machine.may_try(release.policy, standing):
        command = ["release", "trial", release.name, "--reason", "Why users should decide"]
    elif standing.state == "halted" and read_mark(database, stale_key(candidate)):
        dataset = candidate.about.source if candidate.about.dataset else "NAME"
        command = ["dataset", "refresh", dataset, "--experiment", release.name]
    return Status(
        name=release.name,
        state=standing.state,
        share=standing.share(release.policy),
        reasons=release.reasons,
        waiting=mark.body["waiting"] if mark and mark.body["steps"] == release.steps else [],
        baseline=baseline.name or baseline.id,
        candidate=candidate.name or candidate.id,
        gate=standing.offline.verdict,
        trial=standing.is_trial and standing.state in ("canary", "released"),
        started=release.started,
        forecast=release.forecast,
        policy=release.policy,
        service=service_level(database, settings),
        next_command=shlex.join(["ragvet", *command]) if command else None,
    )
