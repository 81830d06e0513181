"""Experiments, and the looks taken at them over time."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import insert, select, update

from ragvet.assignment import Allocation
from ragvet.errors import NotFoundError
from ragvet.store.database import Database
from ragvet.store.schema import experiments, looks


@dataclass(frozen=True)
class Stage:
    start: float
    shares: dict[str, float]


@dataclass(frozen=True)
class Experiment:
    """`settings` has each variant's declared ones, control first. `dataset` is the hash of an eval set's version.

    It takes traffic from `since` until `ended`. After that, and before its first stage, everyone gets `released`.
    If it is `resumed`, what happened before `since` belongs to an earlier try, however late it arrives.
    """

    name: str
    salt: str
    settings: dict[str, dict[str, str]]
    released: str
    stages: list[Stage] = field(default_factory=list)
    since: float = 0
    resumed: bool = False
    ended: float | None = None
    dataset: str | None = None

    @property
    def control(self) -> str:
        return next(iter(self.settings))

    @property
    def running(self) -> bool:
        return bool(self.stages) and self.ended is None

    def allocation(self, time: float = float("inf")) -> Allocation:
        shares = {name: float(name == self.released) for name in self.settings}
        if self.stages and (self.ended is None or time < self.ended):
            shares = next((stage for stage in reversed(self.stages) if stage.start <= time), self.stages[0]).shares
        return Allocation(self.salt, shares, self.released)


_EXPERIMENT = TypeAdapter(Experiment)


def save_experiment(database: Database, experiment: Experiment) -> None:
    body = to_json(experiment).decode()
    with database.transaction(exclusive=True) as connection:
        connection.execute(database.insert_new(experiments).values(name=experiment.name, body=body))
        connection.execute(update(experiments).where(experiments.c.name == experiment.name).values(body=body))


def load_experiments(database: Database, *names: str) -> dict[str, Experiment]:
    """Those with these names, or else all."""
    query = select(experiments).where(experiments.c.name.in_(names)) if names else select(experiments)
    with database.transaction() as connection:
        return {name: _EXPERIMENT.validate_json(body) for name, body in connection.execute(query.order_by("name"))}


def find_experiment(database: Database, name: str) -> Experiment:
    if not (found := load_experiments(database, name)):
        raise NotFoundError(f"There is no experiment '{name}'. `ragvet experiment list` names them.")
    return found[name]


def running_on(database: Database, dataset: str | None) -> list[Experiment]:
    return [one for one in load_experiments(database).values() if one.running and dataset and one.dataset == dataset]


def save_look(database: Database, salt: str, time: float, body: object) -> None:
    with database.transaction() as connection:
        connection.execute(insert(looks).values(salt=salt, time=time, body=to_json(body).decode()))


def load_looks(database: Database, salt: str) -> list[tuple[float, Any]]:
    query = select(looks.c.time, looks.c.body).where(looks.c.salt == salt).order_by(looks.c.time)
    with database.transaction() as connection:
        return [(time, from_json(body)) for time, body in connection.execute(query)]
