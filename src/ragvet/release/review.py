"""The review that stands in for the judge: which cases people see, and what they have made of them."""

from pathlib import Path

import polars as pl

from ragvet.calibration.calibrator import DIMENSIONS
from ragvet.cases.case import Case
from ragvet.errors import ConflictError
from ragvet.evaluation.labelling import check_sheet
from ragvet.evaluation.recent import recent_run
from ragvet.evaluation.run import Run
from ragvet.release.machine import Review
from ragvet.release.records import Release
from ragvet.report.sheet import write_sheet
from ragvet.store.database import Database
from ragvet.store.run_cases import load_cases


def choose_cases(run: Run, count: int) -> dict[str, bool]:
    """Must-pass cases first, then those tagged core, then any. Within each kind, their hashes make the order random."""
    core = pl.col("tags").list.eval(pl.element().str.to_lowercase()).list.contains("core")
    ordered = run.results.stored.sort(~pl.col("must_pass"), ~core, "content")
    return dict(ordered.head(count).select("id", "must_pass").iter_rows())


def outcomes_of(database: Database, release: Release) -> dict[str, bool | None]:
    """Whether each case passed, or None until someone has judged its answer. Any one person's no fails it."""
    results = recent_run(database, release.candidate).results
    chosen = results.stored.filter(pl.col("id").is_in(list(release.review))).select("id", "content")
    said = {
        case_id: [
            verdict for name in DIMENSIONS for verdict in results.consensus.latest[name].get(content, {}).values()
        ]
        for case_id, content in chosen.iter_rows()
    }
    return {case_id: all(verdicts) if verdicts else None for case_id, verdicts in said.items()}


def review_of(database: Database, release: Release) -> Review:
    outcomes = outcomes_of(database, release)
    failed = [case_id for case_id, passed in outcomes.items() if passed is False]
    done = sum(passed is not None for passed in outcomes.values())
    return Review(len(outcomes), done, len(failed), any(release.review[case_id] for case_id in failed))


def rule_of(release: Release) -> str:
    cases = len(release.review)
    allowed = Review(cases, 0, 0, False).allowed(release.policy)
    return f"It is accepted if no must-pass case fails, and at most {allowed} of the {cases} do. Any no fails a case."


def cases_to_review(database: Database, release: Release) -> list[Case]:
    check_degraded(release)
    waiting = [case_id for case_id, passed in outcomes_of(database, release).items() if passed is None]
    return list(load_cases(database, release.candidate, waiting))


def write_review(database: Database, release: Release, path: Path) -> int:
    check_sheet(path)
    if cases := cases_to_review(database, release):
        write_sheet(cases, path)
    return len(cases)


def check_degraded(release: Release) -> None:
    if release.standing.state != "degraded":
        raise ConflictError(f"The release is {release.standing.state}, and needs no review.")
