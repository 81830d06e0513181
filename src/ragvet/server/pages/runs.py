"""The pages for runs, their cases, comparisons and judges."""

from collections import defaultdict
from functools import lru_cache
from itertools import islice
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Form, Query, Request, Response

from ragvet.datasets.versions import add_case
from ragvet.errors import InputError
from ragvet.evaluation.auditing import audit_of
from ragvet.evaluation.compare import describe, side_by_side
from ragvet.evaluation.headlines import headline_of
from ragvet.evaluation.pairing import Pairing
from ragvet.evaluation.recent import recent_run
from ragvet.evaluation.rows import ERASED
from ragvet.evaluation.run import Run
from ragvet.online.refresh import as_test_case
from ragvet.report.comparison import Comparison
from ragvet.report.html.charts import time_chart
from ragvet.server.context import FORM, PRINTABLE, REVIEW, Configured, RunId, Store
from ragvet.server.rendering import go_to, render
from ragvet.server.reports import LISTED_RUNS
from ragvet.store.datasets import list_versions
from ragvet.store.run_cases import load_cases, search_cases
from ragvet.store.runs import list_runs

router = APIRouter(dependencies=[REVIEW, FORM])
Chosen = Annotated[str | None, Query(pattern=PRINTABLE)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
_PAGE, _PAIRS, _TRENDS = 50, 5, 2


@router.get("/")
def runs(request: Request, database: Store, start: Offset = 0) -> Response:
    records = list_runs(database)
    listed = [(record, headline_of(database, record)) for record in records[start : start + LISTED_RUNS]]
    by_source = defaultdict(list)
    for record, headline in listed:
        if headline.rates:
            by_source[record.about.source].append((record.name or record.id, headline.rates))
    trends = {source: time_chart(points[::-1], bands=False) for source, points in by_source.items() if len(points) > 1}
    more = start + LISTED_RUNS if records[start + LISTED_RUNS :] else None
    return render(request, "runs.html", runs=listed, trends=dict(islice(trends.items(), _TRENDS)), more=more)


@router.get("/runs/{run_id}")
def run_page(
    request: Request,
    run_id: RunId,
    database: Store,
    cause: str = "",
    q: Annotated[str, Query(max_length=200)] = "",
    start: Offset = 0,
) -> Response:
    """`cause` is a name, or a name and a detail with a slash between. `start` is a position in the run."""
    run = recent_run(database, run_id)
    rows = run.results.table.select("id", "cause", "cause_detail").with_row_index()
    if cause:
        name, _, detail = cause.partition("/")
        rows = rows.filter(cause=name, **({"cause_detail": detail} if detail else {}))
    total, rows = rows.height, rows.filter(pl.col("index") >= start)
    if q := q.strip():
        wanted = set(rows["index"]) if cause else range(run.results.record.cases)
        found = dict(
            islice(((at, c) for at, c in search_cases(database, run.id, q, start - 1) if at in wanted), _PAGE + 1)
        )
        rows, cases = rows.filter(pl.col("index").is_in(list(found))), list(found.values())
    else:
        rows = rows.head(_PAGE + 1)
        cases = list(load_cases(database, run.id, rows["id"].to_list()))
    listed = list(zip(cases, rows.iter_rows(named=True), strict=True))
    more = listed.pop()[1]["index"] if len(listed) > _PAGE else None
    return render(request, "run.html", summary=run.summary, cases=listed, cause=cause, q=q, total=total, more=more)


@router.get("/runs/{run_id}/case")
def case_page(request: Request, run_id: RunId, id: str, database: Store, added: str = "") -> Response:
    run, versions = recent_run(database, run_id), list_versions(database)
    names = list(dict.fromkeys(version.name for version in sorted(versions, key=lambda version: -version.created)))
    added = next((str(version) for version in versions if str(version) == added), "")
    return render(request, "case.html", run=run, report=run.case(id), datasets=names, added=added)


@router.post("/runs/{run_id}/case")
def add_to_dataset(run_id: RunId, id: str, dataset: Annotated[str, Form()], database: Store) -> Response:
    run = recent_run(database, run_id)
    case, row = run.case(id).case, run.results.stored.filter(id=id).row(0, named=True)
    if row["content"] == ERASED:
        raise InputError("This case has been deleted.")
    test = as_test_case(case, int(row["group"])) if "live_key" in row else case.unanswered()
    version = add_case(database, dataset.strip(), test, f"one case added from {run.name}")
    return go_to(f"/runs/{run.id}/case", id=id, added=version)


@router.get("/compare")
def compare(
    request: Request,
    database: Store,
    settings: Configured,
    baseline: Chosen = None,
    candidate: Chosen = None,
    start: Offset = 0,
) -> Response:
    records = [record for record in list_runs(database) if record.status != "unfinished"]
    values: dict[str, object] = {"runs": records, "baseline": baseline, "candidate": candidate}
    if baseline and candidate:
        old, new = recent_run(database, baseline), recent_run(database, candidate)
        try:
            comparison = _comparison(old, new, tuple(settings.gate.lower_is_better))
        except InputError as error:
            return render(request, "compare.html", problem=str(error), **values)
        pairs = side_by_side(old, new, comparison.broken[start : start + _PAIRS])
        more = start + _PAIRS if comparison.broken[start + _PAIRS :] else None
        values |= {"comparison": comparison, "pairs": pairs, "more": more, "baseline": old.id, "candidate": new.id}
    return render(request, "compare.html", **values)


@router.get("/judges")
def judges(request: Request, database: Store, run: Chosen = None) -> Response:
    records = [record for record in list_runs(database) if record.about.judges and record.status != "unfinished"]
    chosen = recent_run(database, run or records[0].id) if run or records else None
    return render(request, "judges.html", runs=records, run=chosen, audit=chosen and _audit(chosen))


@lru_cache(maxsize=2)
def _comparison(baseline: Run, candidate: Run, lower_is_better: tuple[str, ...]) -> Comparison:
    """On the cases that they share. A run that has changed is another object, so this is never out of date."""
    return describe(Pairing(baseline, candidate, shared=True), lower_is_better)


_audit = lru_cache(maxsize=2)(audit_of)
