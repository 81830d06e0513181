"""How far traffic has moved from an eval set."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ragvet.cases.case import Case
from ragvet.cases.times import DAY
from ragvet.datasets.versions import find_version
from ragvet.errors import InputError
from ragvet.models.local import LocalModels
from ragvet.online.coverage import USUALLY_OUTSIDE, find_gaps
from ragvet.online.topics import subject_of
from ragvet.report.live import Drift, Topic
from ragvet.settings import Settings
from ragvet.stats.estimates import estimate_mean
from ragvet.store.database import Database
from ragvet.store.datasets import load_version
from ragvet.store.traffic import load_interactions, sample_traffic

DAYS = 7
MOST_CASES = 3000
_SAMPLE = 1000
_FEWEST = 20


@dataclass(frozen=True)
class Sample:
    """Interactions, and their cases in the same order."""

    rows: pl.DataFrame
    cases: list[Case]

    @classmethod
    def of(cls, database: Database, rows: pl.DataFrame) -> "Sample":
        cases = load_interactions(database, rows["seq"].to_list())
        rows = rows.filter(pl.col("seq").is_in(list(cases)))
        return cls(rows, [cases[seq] for seq in rows["seq"]])

    @property
    def subjects(self) -> list[str]:
        return [subject_of(case) for case in self.cases]


def recent_sample(database: Database, days: float) -> Sample:
    """In a fixed random order. The days count back from the latest interaction."""
    traffic = sample_traffic(database, time.time() - days * DAY).drop("one_in")
    if traffic.is_empty():
        raise InputError(
            f"No traffic has arrived in the last {days:g} days. Send some, or use `ragvet traffic import`."
        )
    latest = min(traffic.select(pl.col("time").max()).item(), time.time())
    return Sample.of(
        database, traffic.filter(pl.col("time") >= latest - days * DAY).bottom_k(_SAMPLE, by="key").sort("key")
    )


def measure_drift(database: Database, settings: Settings, dataset: str, days: float = DAYS) -> Drift:
    version, sample = find_version(database, dataset), recent_sample(database, days)
    known = subjects_of(load_version(database, version))
    if min(len(known), len(sample.cases)) < _FEWEST:
        raise InputError(
            f"Drift needs {_FEWEST} questions a side. {version} has {len(known)}, and traffic {len(sample.cases)}."
        )
    gaps = find_gaps(LocalModels(settings.models), known, sample.subjects)
    uncovered = estimate_mean(gaps.uncovered.astype(np.float64), sample.rows["user"].rank("dense").to_numpy())
    topics = [
        Topic(
            list(dict.fromkeys(sample.cases[at].question[:300] for at in members))[:3], len(members) / len(sample.cases)
        )
        for members in gaps.topics
    ]
    # The reach is itself estimated from the set, so a small set's usual share may be well above 5%.
    usual = USUALLY_OUTSIDE + max(3 * np.sqrt(USUALLY_OUTSIDE / len(known)), 0.05)
    return Drift(str(version), bool(topics or (uncovered.low or 0) > usual), uncovered, topics)


def subjects_of(cases: Sequence[Case]) -> list[str]:
    """The distinct ones, and of very many an even sample."""
    subjects = list(dict.fromkeys(map(subject_of, cases)))
    return subjects[:: -(-len(subjects) // MOST_CASES) or 1]
