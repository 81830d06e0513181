"""The job that keeps what the pages show up to date, so that none has to wait for it."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from ragvet.cases.times import DAY, HOUR
from ragvet.evaluation.headlines import headline_of
from ragvet.evaluation.recent import MOST_CASES, recent_run
from ragvet.online.judged import traffic_runs
from ragvet.online.judging import reweigh
from ragvet.online.looks import last_look, take_look
from ragvet.online.privacy import QUOTING
from ragvet.online.quality import live_report
from ragvet.release.watch import analyse
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.experiments import Experiment, load_experiments
from ragvet.store.labels import labels_version
from ragvet.store.marks import read_mark, write_mark
from ragvet.store.runs import list_runs
from ragvet.store.traffic import traffic_version

LIVE = f"{QUOTING}live"
LISTED_RUNS = 50
_SLOW_CASES = 10_000


class Reports:
    """It remembers what each report was made from, and makes it again only when that has changed."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._made_from: dict[str, object] = {}

    def tasks(self) -> Iterator[Callable[[], object]]:
        database, records = self._database, list_runs(self._database)[:LISTED_RUNS]
        yield from (partial(headline_of, database, record) for record in records)
        slow = [
            record for record in records if record.status == "done" and _SLOW_CASES <= record.cases <= MOST_CASES // 4
        ]
        yield from (partial(self._read_ahead, record.id) for record in slow[:2])

        traffic = traffic_version(database)
        yield partial(self._if_changed, "weights", traffic, partial(reweigh, database))
        version = traffic, labels_version(database), [run.about.revision for run in traffic_runs(database)]
        for one in load_experiments(database).values():
            yield partial(self._if_changed, f"look:{one.name}", (one, version), partial(self._look, one))
        if not read_mark(database, LIVE):  # It has been erased with a user's data.
            self._made_from.pop(LIVE, None)
        yield partial(self._if_changed, LIVE, (version, time.time() // HOUR), self._report_live)

    def _if_changed(self, name: str, sources: object, make: Callable[[], None]) -> None:
        if self._made_from.get(name) != sources:
            make()
            self._made_from[name] = sources

    def _read_ahead(self, run_id: str) -> object:
        return recent_run(self._database, run_id).summary

    def _look(self, experiment: Experiment) -> None:
        """What has ended changes only through late feedback, and keeps its result after its traffic has expired."""
        if not (experiment.ended and time.time() - experiment.ended > DAY and last_look(self._database, experiment)):
            take_look(self._database, experiment, analyse(self._database, self._settings, experiment))

    def _report_live(self) -> None:
        write_mark(self._database, LIVE, live_report(self._database, self._settings))
