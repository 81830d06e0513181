"""The calls for releases."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ragvet.cases.case import Case
from ragvet.cases.labels import VERDICTS
from ragvet.evaluation.labelling import add_labels
from ragvet.evaluation.recent import recent_run
from ragvet.release import control, review
from ragvet.release.machine import Action
from ragvet.release.records import find_release, history_of, list_releases
from ragvet.release.service import service_level
from ragvet.release.watch import Watcher
from ragvet.report.release import Entry, Service, Status
from ragvet.server.context import REVIEW, Admin, Configured, Named, Printable, Reviewer, Store
from ragvet.settings import Name, Policy, Section

router = APIRouter(prefix="/v1")


class NewRelease(Section):
    """`policy` overrides parts of the server's own."""

    name: Name
    baseline: Printable
    candidate: Printable
    policy: Policy | None = None


class Reason(Section):
    reason: Annotated[str, Field(min_length=1, max_length=control.MAX_REASON)]


class ToReview(BaseModel):
    rule: str
    cases: list[Case]


@router.post("/releases")
def start_release(new: NewRelease, caller: Admin, database: Store, settings: Configured) -> Status:
    runs = recent_run(database, new.baseline), recent_run(database, new.candidate)
    changes = {name: getattr(new.policy, name) for name in new.policy.model_fields_set} if new.policy else {}
    release = control.start_release(
        database, settings, new.name, *runs, settings.release.model_copy(update=changes), caller.name
    )
    return control.status_of(database, settings, release)


@router.get("/releases")
def all_releases(database: Store, settings: Configured) -> list[Status]:
    return [control.status_of(database, settings, release) for release in list_releases(database)]


@router.get("/releases/{name}")
async def release_status(
    name: Named, database: Store, settings: Configured, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> Status:
    """With `wait`, the reply is held for up to so many seconds, until the release has ended."""
    deadline = time.monotonic() + wait
    while (release := await run_in_threadpool(find_release, database, name)).is_going and time.monotonic() < deadline:
        await asyncio.sleep(0.5)
    return await run_in_threadpool(control.status_of, database, settings, release)


@router.get("/releases/{name}/history")
def release_history(name: Named, database: Store) -> list[Entry]:
    return history_of(database, name)


@router.get("/releases/{name}/review", dependencies=[REVIEW])
def cases_to_review(name: Named, database: Store) -> ToReview:
    release = find_release(database, name)
    return ToReview(rule=review.rule_of(release), cases=review.cases_to_review(database, release))


@router.post("/releases/{name}/review")
def take_review(
    name: Named, labels: list[dict[str, Any]], caller: Reviewer, database: Store, settings: Configured
) -> Status:
    """Labels are rows of an id, and true or false for any of faithful, relevant and complete."""
    review.check_degraded(release := find_release(database, name))
    rows = [{key: value for key, value in row.items() if key in ("id", "reference", *VERDICTS)} for row in labels]
    add_labels(recent_run(database, release.candidate), rows, labeller=caller.name)
    return control.status_of(database, settings, Watcher(database, settings).advance(name))


@router.post("/releases/{name}/{action}")
def intervene(
    name: Named, action: Action, body: Reason, caller: Admin, database: Store, settings: Configured
) -> Status:
    return control.status_of(database, settings, control.intervene(database, name, action, body.reason, caller.name))


@router.get("/status")
def evaluator_status(database: Store, settings: Configured) -> Service:
    """The evaluator's own service level."""
    return service_level(database, settings)
