"""Making an eval set's next version from traffic."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import polars as pl

from ragvet.cases.case import Case, default_id
from ragvet.cases.words import squeeze
from ragvet.datasets.versions import add_version, check_name
from ragvet.errors import InputError
from ragvet.evaluation.looping import run_async
from ragvet.evaluation.plan import standing_plan
from ragvet.evaluation.stages import Scorer
from ragvet.models.local import LocalModels
from ragvet.online.coverage import find_gaps
from ragvet.online.drift import DAYS, Sample, recent_sample, subjects_of
from ragvet.online.judged import NEW_CASES, read_judged, with_live
from ragvet.online.privacy import ASKER, asker
from ragvet.online.signals import with_feedback
from ragvet.online.topics import subject_of
from ragvet.report.progress import unseen
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.datasets import Version, list_versions, load_version
from ragvet.store.experiments import find_experiment
from ragvet.store.run_cases import save_cases
from ragvet.store.runs import begin_run, finish_run
from ragvet.store.traffic import read_traffic

_FIRST_SIZE = 100
_ENOUGH_TO_RETIRE = 200
_FAR = 0.5


@dataclass(frozen=True)
class Refreshed:
    """`queue` names the run in which the new cases wait for references and labels."""

    version: Version
    added: int
    retired: int
    queue: str | None


def refresh_dataset(
    database: Database, settings: Settings, name: str, count: int | None = None, experiment: str | None = None
) -> Refreshed:
    """Adds questions that the set does not cover, by their share of traffic, and ones that failed.

    With an `experiment`, it adds only the failures of its candidates. As many cases as it adds may be retired, if
    they are not core and no recent question is near them.
    """
    check_name(name)
    versions = list_versions(database, name)
    old = load_version(database, versions[-1]) if versions else []
    count = count or (max(len(old) // 5, 10) if old else _FIRST_SIZE)
    unneeded = list[str]()
    if experiment:
        rows = _failures(
            database,
            read_traffic(database, experiment=experiment).filter(
                pl.col("variant") != find_experiment(database, experiment).control
            ),
        )
    else:
        sample = recent_sample(database, DAYS)
        rows = sample.rows
        if known := subjects_of(old):
            gaps = find_gaps(LocalModels(settings.models), known, sample.subjects)
            turns = zip_longest(rows.filter(gaps.uncovered).rows(), _failures(database, rows).rows())
            rows = pl.DataFrame([row for row in chain.from_iterable(turns) if row], rows.schema, orient="row")
            if len(sample.cases) >= max(_ENOUGH_TO_RETIRE, len(known)):
                unneeded = [known[at] for at in np.argsort(gaps.closeness) if gaps.closeness[at] < _FAR]

    new = _unseen(Sample.of(database, rows.head(20 * count)), old, count)
    core = {subject_of(case) for case in old if case.is_core}
    retiring = set([subject for subject in unneeded if subject not in core][: len(new.cases)])
    kept = [case for case in old if subject_of(case) not in retiring]
    if not new.cases:
        if not versions:
            raise InputError(f"No traffic is fit to start '{name}' with.")
        return Refreshed(versions[-1], 0, 0, None)
    added = [as_test_case(case, user) for case, user in zip(new.cases, new.rows["user"], strict=True)]
    version = add_version(
        database, name, kept + added, f"from traffic: {len(added):,} added, {len(old) - len(kept):,} retired"
    )
    return Refreshed(version, len(added), len(old) - len(kept), _queue(database, settings, version, new))


def as_test_case(case: Case, user: int) -> Case:
    """What was asked, without how the system met it."""
    name = default_id(case.question, case.history)
    return Case(name, case.question, name, case.history, tags=("traffic",), metadata={ASKER: asker(user)})


def _failures(database: Database, traffic: pl.DataFrame) -> pl.DataFrame:
    since = traffic.select(pl.col("time").min()).item() or np.inf
    faulted = pl.col("seq").is_in(read_judged(database, since).filter(quality=0)["live_seq"].implode())
    failed = faulted | pl.col("thumbs").eq_missing(0) | pl.col("handoff").eq_missing(1)
    return with_feedback(database, traffic).filter(failed).sort("key").select(traffic.columns)


def _unseen(sample: Sample, old: Sequence[Case], count: int) -> Sample:
    seen, ids, kept = {squeeze(case.question) for case in old}, {case.id for case in old}, list[int]()
    for at, case in enumerate(sample.cases):
        if (
            len(kept) < count
            and squeeze(case.question) not in seen
            and default_id(case.question, case.history) not in ids
        ):
            seen.add(squeeze(case.question))
            kept.append(at)
    return Sample(sample.rows[kept], [sample.cases[at] for at in kept])


def _queue(database: Database, settings: Settings, version: Version, new: Sample) -> str:
    """An unjudged run of the exchanges as they happened. A reference given there serves the question in every run."""
    plan, name = standing_plan(NEW_CASES, settings, None), f"{version.name}-{version.number}-new"
    run_id = begin_run(database, name, version.hash, len(new.cases), plan.about)
    scorer = Scorer(plan, database, run_id, cites=False)
    table, trails = run_async(lambda: scorer.score(new.cases, unseen), [])
    with database.transaction(exclusive=True):
        save_cases(database, run_id, range(len(trails)), new.cases, trails)
        finish_run(database, run_id, plan.about, with_live(table, new.rows))
    return name
