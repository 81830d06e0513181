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

from ragvet.cases.times import HOUR
from ragvet.errors import RagvetError
from ragvet.release import alerts
from ragvet.release.backfill import backfill
from ragvet.release.service import LEADER, LEASE_SECONDS, watch_service
from ragvet.release.watch import Watcher, open_releases
from ragvet.server.live_judge import LiveJudge
from ragvet.server.reports import Reports
from ragvet.server.upkeep import due_tasks
from ragvet.settings import Settings
from ragvet.store.checks import abandon_checks, load_checks
from ragvet.store.database import Database
from ragvet.store.marks import claim, clear_marks

_log = logging.getLogger("ragvet")


class Jobs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._receivers, self._watcher = alerts.find_receivers(), Watcher(database, settings)
        self._name, self._leading, self._stopping = secrets.token_hex(8), threading.Event(), threading.Event()
        self._judge, self._reports = LiveJudge(database, settings), Reports(database, settings)
        self._complained: dict[str, float] = {}

    def start(self) -> None:
        """Each job rests for at least so many seconds, and for so many times as long as it worked."""
        everywhere = [
            (self._lead, 2, 0),
            (self._watch, 1, 1),
            *((partial(self._send, r), 1, 0) for r in self._receivers),
        ]
        leading = [(self._judge.work, 1, 0), (self._backfill, 1, 0), (self._report, 3, 5), (self._keep_up, 10, 1)]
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

    def _backfill(self) -> None:
        checks = [check for check in load_checks(self._database, time.time() - HOUR) if check.ended]
        if checks and not checks[-1].failure:
            waiting = [release for release in open_releases(self._database) if release.standing.awaits_gate]
            self._each(partial(backfill, self._database, self._settings, release) for release in waiting)

    def _report(self) -> None:
        self._each(self._reports.tasks())

    def _keep_up(self) -> None:
        self._each(due_tasks(self._database, self._settings))
