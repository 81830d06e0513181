"""Gathering a release's evidence, and taking whatever steps it calls for."""

import time
from dataclasses import replace

from ragvet.calibration.calibrator import Calibrator
from ragvet.online.analysis import Analysis
from ragvet.online.judged import traffic_runs
from ragvet.online.looks import analysis_of
from ragvet.release import machine
from ragvet.release.backfill import backfilled
from ragvet.release.guardrails import find_harms, worst_case
from ragvet.release.records import AUTOMATIC, Release, find_release, list_releases, take_step
from ragvet.release.review import review_of
from ragvet.release.service import service_level
from ragvet.report.experiment import ExperimentResult
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment, find_experiment
from ragvet.store.marks import read_mark, write_mark
from ragvet.store.traffic import traffic_version


class Watcher:
    """Any number may watch one store. Each remembers what traffic said, and reads it again only when there is more."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._seen: dict[str, tuple[object, machine.Evidence]] = {}

    def advance(self, name: str) -> Release:
        """The release, once no step is left to take."""
        while True:
            release = find_release(self._database, name)
            evidence = self._gather(release)
            if not (step := machine.decide(release.policy, release.standing, evidence)):
                break
            take_step(self._database, release, step, AUTOMATIC, evidence)
        said = {"steps": release.steps, "waiting": machine.waiting_for(release.policy, release.standing, evidence)}
        if not (mark := read_mark(self._database, f"waiting:{name}")) or mark.body != said:
            write_mark(self._database, f"waiting:{name}", said)
        return release

    def _gather(self, release: Release) -> machine.Evidence:
        database, state = self._database, release.standing.state
        evidence = machine.Evidence(0)
        if state == "canary":
            judged = [record.about.revision for record in traffic_runs(database, release.started)]
            version = release.steps, traffic_version(database), judged
            if self._seen.get(release.name, (None,))[0] != version:
                analysis = analyse(database, self._settings, find_experiment(database, release.name))
                self._seen[release.name] = version, _read(release, analysis)
            evidence = self._seen[release.name][1]
        return replace(
            evidence,
            now=time.time(),
            judge_up=not service_level(database, self._settings).breaches,
            backfill=backfilled(database, release) if release.standing.awaits_gate else None,
            review=review_of(database, release) if state == "degraded" else None,
        )


def open_releases(database: Database) -> list[Release]:
    """Those that may yet take a step by themselves."""
    return [one for one in list_releases(database) if one.standing.state == "canary" or one.standing.awaits_gate]


def analyse(database: Database, settings: Settings, experiment: Experiment) -> Analysis:
    """A release's experiment is read with the calibrators and the follow-up window that were frozen at its start."""
    for release in list_releases(database, experiment.name):
        frozen = {run.about.fingerprint: Calibrator() for run in traffic_runs(database)} | release.calibrators
        return analysis_of(database, experiment, release.follow_up_seconds, frozen)
    return analysis_of(database, experiment, settings.live.follow_up_seconds)


def result_of(database: Database, settings: Settings, name: str) -> ExperimentResult:
    experiment = find_experiment(database, name)
    return analyse(database, settings, experiment).result(name, experiment.settings, running=experiment.running)


def _read(release: Release, analysis: Analysis) -> machine.Evidence:
    policy, stage, split = release.policy, release.standing.stage, analysis.split
    return machine.Evidence(
        now=0,
        harms=find_harms(policy, analysis.contrast),
        broken_split=str(split) if split and split.broken else None,
        has_traffic=analysis.has_traffic(stage),
        users=analysis.exposure(policy.primary, stage),
        bound=worst_case(policy, analysis.contrast),
    )
