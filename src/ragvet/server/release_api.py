"""The calls for experiments and releases."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from ragvet.cases.case import Case
from ragvet.cases.labels import VERDICTS
from ragvet.evaluation.labelling import add_labels
from ragvet.evaluation.recent import recent_run
from ragvet.online import experiments
from ragvet.release import control, review
from ragvet.release.machine import Action
from ragvet.release.records import find_release, history_of, list_releases
from ragvet.release.service import service_level
from ragvet.release.watch import Watcher, result_of
from ragvet.report.experiment import ExperimentResult
from ragvet.report.release import Entry, Service, Status
from ragvet.server.context import ADMIN, PRINTABLE, REVIEW, Admin, Configured, Named, Reviewer, Store
from ragvet.settings import Name, Policy
from ragvet.store.experiments import load_experiments

router = APIRouter(prefix="/v1")
Printable = Annotated[str, Field(pattern=PRINTABLE)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Shares(Body):
    shares: dict[Name, float] = {}


class NewExperiment(Shares):
    name: Name
    settings: dict[Name, dict[Printable, Annotated[str, Field(max_length=100_000)] | int | float | bool]] = {}
    dataset: Printable | None = None


class Winner(Body):
    winner: Name | None = None


class NewRelease(Body):
    """`policy` overrides parts of the server's own."""

    name: Name
    baseline: Printable
    candidate: Printable
    policy: Policy | None = None


class Reason(Body):
    reason: Annotated[str, Field(min_length=1, max_length=control.MAX_REASON)]


class ToReview(BaseModel):
    rule: str
    cases: list[Case]


@router.post("/experiments", dependencies=[ADMIN])
def start_experiment(new: NewExperiment, database: Store, settings: Configured) -> ExperimentResult:
    experiments.start_experiment(database, new.name, new.shares, new.settings, new.dataset)
    return result_of(database, settings, new.name)


@router.get("/experiments", dependencies=[REVIEW])
def list_experiments(database: Store) -> list[dict[str, Any]]:
    return [
        {"name": n, "running": e.running, "shares": e.allocation().shares}
        for n, e in load_experiments(database).items()
    ]


@router.get("/experiments/{name}", dependencies=[REVIEW])
def show_experiment(name: Named, database: Store, settings: Configured) -> ExperimentResult:
    return result_of(database, settings, name)


@router.post("/experiments/{name}/ramp", dependencies=[ADMIN])
def ramp_experiment(name: Named, body: Shares, database: Store) -> dict[str, dict[str, float]]:
    return {"shares": experiments.ramp_experiment(database, name, body.shares).allocation().shares}


@router.post("/experiments/{name}/stop", dependencies=[ADMIN])
def stop_experiment(name: Named, database: Store, body: Winner | None = None) -> dict[str, str]:
    return {"released": experiments.stop_experiment(database, name, body.winner if body else None).released}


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
