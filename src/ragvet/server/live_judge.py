"""The job that keeps the judge at work on live traffic, and probes it when there is none."""

import time

from ragvet.online.allowance import allowance
from ragvet.online.judging import AT_ONCE, SETTLE_SECONDS, judge_traffic
from ragvet.online.probe import probe_judge
from ragvet.release.service import service_level
from ragvet.release.watch import open_releases
from ragvet.settings import Settings
from ragvet.store.checks import load_checks
from ragvet.store.database import Database
from ragvet.store.traffic import traffic_version


class LiveJudge:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._version, self._changed, self._caught_up = (0, 0), 0.0, False

    def work(self) -> None:
        database, settings = self._database, self._settings
        recent = load_checks(database, time.time() - min(settings.service.window_seconds / 10, 60))
        if (recent and recent[-1].failure) or self._judge_batch():
            return
        is_due = not any(check.ended for check in recent)
        if is_due and (open_releases(database) or service_level(database, settings).breaches):
            probe_judge(database, settings)

    def _judge_batch(self) -> bool:
        """Once all that has settled is judged, traffic is not read again until there is more."""
        if (version := traffic_version(self._database)) != self._version:
            self._version, self._changed, self._caught_up = version, time.time(), False
        if self._caught_up or not (room := min(allowance(self._database, self._settings), AT_ONCE)):
            return False
        settled = time.time() - self._changed > SETTLE_SECONDS
        judged = judge_traffic(self._database, self._settings, room)
        self._caught_up = settled and not judged
        return bool(judged)
