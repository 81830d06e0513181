"""The runs that a long-lived process read lately, kept with all that was worked out from them."""

import threading
from dataclasses import replace

from ragvet.evaluation.results import load_results
from ragvet.evaluation.run import Run
from ragvet.store.database import Database
from ragvet.store.labels import labels_version
from ragvet.store.runs import find_record

MOST_CASES = 500_000
_kept: dict[tuple[str, str], tuple[object, Run]] = {}
_lock = threading.Lock()


def recent_run(database: Database, name_or_id: str) -> Run:
    """The run as it stands now. It is read again only if it, or the labels, have changed."""
    record = find_record(database, name_or_id)
    key, version = (str(database), record.id), (record, labels_version(database))
    with _lock:
        seen, run = _kept.pop(key, (None, None))
    if run is None or seen != version or run.database is not database:
        same = run.results if run and replace(run.results.record, name=record.name) == record else None
        run = Run(database, load_results(database, record.id, same))
    with _lock:
        _kept[key] = version, run
        while len(_kept) > 1 and sum(one.results.record.cases + 500 for _, one in _kept.values()) > MOST_CASES:
            del _kept[next(iter(_kept))]
    return run
