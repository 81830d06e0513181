"""How many live cases the judge may take now, and how much it may spend on them."""

import time

from ragvet.cases.times import DAY, HOUR
from ragvet.models.budget import Budget
from ragvet.settings import Settings
from ragvet.store.checks import Check, end_check, load_checks
from ragvet.store.database import Database
from ragvet.store.marks import read_mark, write_mark

_PACE_SECONDS = 600
_OUT_OF_MONEY = "out of money"


def allowance(database: Database, settings: Settings) -> int:
    """How many cases may be judged now. The hour's number is spread out, so that all of the hour is sampled."""
    now, most = time.time(), settings.live.per_hour
    if is_out_of_money(database):
        return 0
    done = [
        (check.started, check.judged if check.failure else check.cases) for check in load_checks(database, now - HOUR)
    ]
    lately = sum(count for started, count in done if started > now - _PACE_SECONDS)
    return max(min(most - sum(count for _, count in done), max(most * _PACE_SECONDS // HOUR, 10) - lately), 0)


def settle(database: Database, check: Check, judged: int, budget: Budget, failure: str | None) -> None:
    if budget.exhausted:  # That is the user's choice, and no failure of the service.
        write_mark(database, _OUT_OF_MONEY, None)
        check, failure = check._replace(cases=judged), None
    end_check(database, check, judged, budget.spent, failure)


def is_out_of_money(database: Database) -> bool:
    return bool((spent := read_mark(database, _OUT_OF_MONEY)) and time.time() - spent.time < _PACE_SECONDS)


def budget_left(database: Database, settings: Settings) -> Budget:
    spent = sum(check.cost for check in load_checks(database, time.time() - DAY))
    return Budget(None if settings.budget is None else max(settings.budget - spent, 0))
