"""The calls for experiments."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from ragvet.online import experiments
from ragvet.release.watch import result_of
from ragvet.report.experiment import ExperimentResult
from ragvet.server.context import ADMIN, REVIEW, Configured, Named, Printable, Store
from ragvet.settings import Name, Section
from ragvet.store.experiments import load_experiments

router = APIRouter(prefix="/v1")


class Shares(Section):
    shares: dict[Name, float] = Field({})


class NewExperiment(Shares):
    name: Name
    settings: dict[Name, dict[Printable, Annotated[str, Field(max_length=100_000)] | int | float | bool]] = Field({})
    dataset: Printable | None = None


class Winner(Section):
    winner: Name | None = None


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
