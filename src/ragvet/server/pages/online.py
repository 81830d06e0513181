"""The pages for live traffic, experiments and releases."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import TypeAdapter

from ragvet.online.faults import faults_of
from ragvet.online.looks import last_look, take_look
from ragvet.release import control
from ragvet.release.alerts import list_alerts
from ragvet.release.machine import Action
from ragvet.release.records import find_release, history_of, list_releases
from ragvet.release.service import service_level
from ragvet.release.watch import analyse
from ragvet.report.html.charts import change_chart, time_chart
from ragvet.report.live import Drift, LiveReport
from ragvet.server.context import FORM, REVIEW, Admin, Configured, Named, Store
from ragvet.server.rendering import go_to, render
from ragvet.server.reports import LIVE
from ragvet.server.upkeep import DRIFT
from ragvet.settings import Settings
from ragvet.stats.estimates import Estimate
from ragvet.store.database import Database
from ragvet.store.experiments import find_experiment, load_experiments, load_looks
from ragvet.store.marks import read_mark

router = APIRouter(dependencies=[REVIEW, FORM])
_LIVE, _DRIFT = TypeAdapter(LiveReport), TypeAdapter(Drift)
_NEVER = Estimate(0, None, None, 0)


@router.get("/live")
def live(request: Request, database: Store, settings: Configured) -> Response:
    mark, drift = read_mark(database, LIVE), read_mark(database, DRIFT)
    values: dict[str, object] = {
        "drift": drift and _DRIFT.validate_python(drift.body),
        "service": service_level(database, settings),
    }
    if mark:
        report = _LIVE.validate_python(mark.body)
        rates = [
            (p.name, {n: rate for n, rate in p.rates.items() if n in ("quality", "satisfaction")})
            for p in report.periods
        ]
        top = list(report.overall.causes)[:4]
        causes = [
            (p.name, {name: p.causes.get(name, _NEVER) for name in top}) for p in report.periods if "quality" in p.rates
        ]
        values |= {
            "report": report,
            "as_of": mark.time,
            "rates": time_chart(rates),
            "causes": time_chart(causes, bands=False),
        }
    return render(request, "live.html", **values)


@router.get("/experiments")
def experiments(request: Request, database: Store) -> Response:
    found = sorted(load_experiments(database).values(), key=lambda one: (not one.running, -(one.ended or 0)))
    return render(request, "experiments.html", experiments=[(one, last_look(database, one)) for one in found])


@router.get("/experiments/{name}")
def experiment(request: Request, name: Named, database: Store, settings: Configured, metric: str = "") -> Response:
    values = _experiment(database, settings, name, metric)
    return render(request, "experiment.html", is_release=bool(list_releases(database, name)), **values)


@router.get("/releases")
def releases(request: Request, database: Store) -> Response:
    return render(request, "releases.html", releases=list_releases(database), alerts=list_alerts(database, 20))


@router.get("/releases/{name}")
def release(request: Request, name: Named, database: Store, settings: Configured, metric: str = "") -> Response:
    found = find_release(database, name)
    values = _experiment(database, settings, name, metric or found.policy.primary)
    status, history = control.status_of(database, settings, found), history_of(database, name)
    faults = faults_of(database, find_experiment(database, name)) if status.state == "halted" else None
    return render(request, "release.html", release=found, status=status, faults=faults, history=history, **values)


@router.post("/releases/{name}")
def intervene(
    name: Named, action: Annotated[Action, Form()], reason: Annotated[str, Form()], caller: Admin, database: Store
) -> Response:
    control.intervene(database, name, action, reason, caller.name)
    return go_to(f"/releases/{name}")


def _experiment(database: Database, settings: Settings, name: str, metric: str) -> dict[str, object]:
    found = find_experiment(database, name)
    as_of, result = last_look(database, found) or (
        time.time(),
        take_look(database, found, analyse(database, settings, found)),
    )
    if metric not in result.metrics:
        metric = next((name for name, outcome in result.metrics.items() if outcome.differences), "satisfaction")
    looks = [(when, look[metric]) for when, look in load_looks(database, found.salt) if look.get(metric)]
    chart = change_chart(looks, is_rate=result.metrics[metric].is_rate)
    return {"experiment": found, "result": result, "as_of": as_of, "metric": metric, "chart": chart}
