"""The tasks that run on a timetable, which is kept in the store so that a restart repeats none."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from ragvet.cases.times import DAY, HOUR
from ragvet.errors import InputError
from ragvet.online.drift import measure_drift
from ragvet.online.privacy import QUOTING, expire
from ragvet.online.refresh import refresh_dataset
from ragvet.release.anomalies import watch_labels, watch_traffic
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.datasets import list_versions
from ragvet.store.marks import claim, read_mark, write_mark

DRIFT = f"{QUOTING}drift"


def due_tasks(database: Database, settings: Settings) -> Iterator[Callable[[], None]]:
    timetable = {
        "anomalies": (300, watch_traffic),
        "labels": (HOUR, watch_labels),
        "expiry": (HOUR, expire),
        "refresh": (HOUR, _refresh),
        "drift": (HOUR if read_mark(database, DRIFT) else 60, _drift),
    }
    for name, (seconds, task) in timetable.items():
        if claim(database, f"did:{name}", None, seconds):
            yield partial(task, database, settings)


def _drift(database: Database, settings: Settings) -> None:
    """Against the set that the settings name, or else the one that changed last."""
    newest = max(list_versions(database), key=lambda version: version.created, default=None)
    if name := settings.live.dataset or (newest and newest.name):
        with suppress(InputError):  # There is too little traffic as yet.
            write_mark(database, DRIFT, measure_drift(database, settings, name))


def _refresh(database: Database, settings: Settings) -> None:
    if (name := settings.live.dataset) and (days := settings.live.refresh_days):
        newest = max((version.created for version in list_versions(database, name)), default=0)
        if time.time() - newest > days * DAY:
            refresh_dataset(database, settings, name)
