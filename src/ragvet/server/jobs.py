"""The server's background work, with a thread for each job so that a slow judge or receiver holds up nothing else.

Every server watches releases and sends alerts. One at a time, the leader, does the rest.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from ragvet.errors import InputError, RagvetError
from ragvet.evaluation.headlines import headline_of
from ragvet.evaluation.recent import MOST_CASES, recent_run
from ragvet.online import judging
from ragvet.online.drift import measure_drift
from ragvet.online.experiments import last_look, take_look
from ragvet.online.judged import traffic_runs
from ragvet.online.privacy import QUOTING, expire
from ragvet.online.quality import live_report
from ragvet.online.refresh import refresh_dataset
from ragvet.online.signals import DAY
from ragvet.release import alerts, anomalies
from ragvet.release.backfill import backfill
from ragvet.release.service import LEADER, LEASE_SECONDS, service_level, watch_service
from ragvet.release.watch import Watcher, analyse, open_releases
from ragvet.settings import Settings
from ragvet.store.checks import abandon_checks, load_checks
from ragvet.store.database import Database
from ragvet.store.datasets import list_versions
from ragvet.store.experiments import load_experiments
from ragvet.store.labels import labels_version
from ragvet.store.marks import claim, clear_marks, read_mark, write_mark
from ragvet.store.runs import list_runs
from ragvet.store.traffic import traffic_version

LIVE, DRIFT = f"{QUOTING}live", f"{QUOTING}drift"
LISTED_RUNS = 50
_SLOW_CASES = 10_000
_log = logging.getLogger("ragvet")


class Jobs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._receivers, self._watcher = alerts.find_receivers(), Watcher(database, settings)
        self._name, self._leading, self._stopping = secrets.token_hex(8), threading.Event(), threading.Event()
        self._seen: dict[str, object] = {}
        self._arrived = 0.0
        self._complained: dict[str, float] = {}

    def start(self) -> None:
        """Each job rests for at least so many seconds, and for so many times as long as it worked."""
        everywhere = [
            (self._lead, 2, 0),
            (self._watch, 1, 1),
            *((partial(self._send, r), 1, 0) for r in self._receivers),
        ]
        leading = [(self._judge, 1, 0), (self._backfill, 1, 0), (self._report, 3, 5), (self._keep_up, 10, 1)]
        for job in (*everywhere, *leading):
            threading.Thread(target=self._repeat, args=(*job, job in leading), daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._leading.is_set():
            with suppress(RagvetError):
                clear_marks(self._database, LEADER)

    def _repeat(self, job: Callable[[], None], seconds: float, times: float, leader_only: bool) -> None:
        while not self._stopping.is_set():
            began = time.monotonic()
            if not leader_only or self._leading.is_set():
                self._each([job])
            self._stopping.wait(max(seconds, times * (time.monotonic() - began)))

    def _each(self, tasks: Iterable[Callable[[], object]]) -> None:
        """One task's failure stops no other. The same failure is logged once in ten minutes."""
        for task in tasks:
            try:
                task()
            except Exception as error:
                message = str(error)[:500]
                if not self._stopping.is_set() and time.time() - self._complained.get(message, 0) > 600:
                    self._complained[message] = time.time()
                    _log.warning("%s", message, exc_info=not isinstance(error, RagvetError))

    def _lead(self) -> None:
        leads = False
        try:
            with self._database.transaction(exclusive=True):
                if (leads := claim(self._database, LEADER, self._name, LEASE_SECONDS)) and not self._leading.is_set():
                    abandon_checks(self._database)
        finally:
            (self._leading.set if leads else self._leading.clear)()

    def _watch(self) -> None:
        self._each(partial(self._watcher.advance, release.name) for release in open_releases(self._database))
        watch_service(self._database, self._settings)

    def _send(self, receiver: alerts.Receiver) -> None:
        # Slack takes about one message a second.
        while alerts.deliver(self._database, receiver) and receiver.channel != "slack":
            pass

    def _judge(self) -> None:
        database, settings = self._database, self._settings
        pause = min(settings.service.window_seconds / 10, 60)
        recent = load_checks(database, time.time() - pause)
        if recent and recent[-1].failure:
            return
        room, version = min(judging.allowance(database, settings), judging.AT_ONCE), traffic_version(database)
        if self._seen.get("arrived") != version:
            self._seen["arrived"], self._arrived = version, time.time()
        if room and self._seen.get("judged") != version:
            settled = time.time() - self._arrived > judging.SETTLE_SECONDS
            if judging.judge_traffic(database, settings, room):
                return
            self._seen["judged"] = version if settled else None
        if not any(check.ended for check in recent) and (
            open_releases(database) or service_level(database, settings).breaches
        ):
            judging.probe_judge(database, settings)

    def _backfill(self) -> None:
        checks = [check for check in load_checks(self._database, time.time() - 3600) if check.ended]
        if checks and not checks[-1].failure:
            waiting = [release for release in open_releases(self._database) if release.standing.awaits_gate]
            self._each(partial(backfill, self._database, self._settings, release) for release in waiting)

    def _report(self) -> None:
        """Keeps what the pages show up to date, so that none has to wait for it."""
        database, settings = self._database, self._settings
        records = list_runs(database)[:LISTED_RUNS]
        self._each(partial(headline_of, database, record) for record in records)
        for record in [one for one in records if one.status == "done" and _SLOW_CASES <= one.cases <= MOST_CASES // 4][
            :2
        ]:
            _ = recent_run(database, record.id).summary
        traffic = traffic_version(database)
        if self._seen.get("weighed") != traffic:
            judging.reweigh(database)
            self._seen["weighed"] = traffic
        version = traffic, labels_version(database), [run.about.revision for run in traffic_runs(database)]
        for experiment in load_experiments(database).values():
            # What has ended changes only through late feedback, and keeps its result after its traffic has expired.
            is_final = experiment.ended and time.time() - experiment.ended > DAY and last_look(database, experiment)
            if not is_final and self._seen.get(f"look:{experiment.name}") != (state := (experiment, version)):
                take_look(database, experiment, analyse(database, settings, experiment))
                self._seen[f"look:{experiment.name}"] = state
        if self._seen.get("live") != (version, time.time() // 3600) or not read_mark(database, LIVE):
            write_mark(database, LIVE, live_report(database, settings))
            self._seen["live"] = version, time.time() // 3600

    def _keep_up(self) -> None:
        database, settings = self._database, self._settings
        schedule: dict[str, tuple[float, Callable[[], None]]] = {
            "anomalies": (300, partial(anomalies.watch_traffic, database, settings)),
            "labels": (3600, partial(anomalies.watch_labels, database, settings)),
            "expiry": (3600, partial(expire, database, settings)),
            "refresh": (3600, self._refresh),
            "drift": (3600 if read_mark(database, DRIFT) else 60, self._drift),
        }
        self._each(task for name, (seconds, task) in schedule.items() if claim(database, f"did:{name}", None, seconds))

    def _drift(self) -> None:
        """Against the set that the settings name, or else the one that changed last."""
        newest = max(list_versions(self._database), key=lambda version: version.created, default=None)
        if name := self._settings.live.dataset or (newest and newest.name):
            with suppress(InputError):  # There is too little traffic as yet.
                write_mark(self._database, DRIFT, measure_drift(self._database, self._settings, name))

    def _refresh(self) -> None:
        name, days = self._settings.live.dataset, self._settings.live.refresh_days
        newest = max((version.created for version in list_versions(self._database) if version.name == name), default=0)
        if name and days and time.time() - newest > days * DAY:
            refresh_dataset(self._database, self._settings, name)
