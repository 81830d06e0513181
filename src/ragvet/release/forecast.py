"""How long a release will take, at the traffic of the last week, and the deadlines that follow from that."""

import math
import time

import polars as pl

from ragvet.cases.times import HOUR
from ragvet.online.judged import with_quality
from ragvet.online.signals import recent_signals
from ragvet.report.release import Forecast
from ragvet.settings import Policy, Settings
from ragvet.stats.sequential import Contrast
from ragvet.store.database import Database

_SHORTEST_DEADLINE_HOURS = 7 * 24
_FEWEST_USERS = 20


def forecast(database: Database, settings: Settings, policy: Policy) -> tuple[Forecast, Policy]:
    """For a candidate that equals control, and the policy with a deadline for each stage that had none."""
    rows = with_quality(database, recent_signals(database, settings.live.follow_up_seconds, 7)).drop_nulls(
        policy.primary
    )
    people, level, hourly = rows["user"].n_unique(), 0.7, None
    if people >= _FEWEST_USERS:
        level, first = rows.select(pl.col(policy.primary).mean().clip(0.05, 0.95), pl.col("time").min()).row(0)
        hourly = people * rows["one_in"][0] / max((time.time() - first) / HOUR, 1)

    error = 2 * math.sqrt(level * (1 - level) / 1000)
    needed = Contrast(0, error, math.inf, error, 1000).size_to_resolve(policy.margin, sides=1)
    users, hours, stages = 0.0, 0.0, []
    for stage in policy.stages:
        count, worth = stage.users / stage.share, 4 * stage.share * (1 - stage.share)
        count = max(count, needed / worth) if stage is policy.stages[-1] else count
        lasts = max(stage.hours, count / hourly if hourly else 0)
        needed, users, hours = needed - count * worth, users + count, hours + lasts
        deadline = stage.deadline_hours or float(math.ceil(max(_SHORTEST_DEADLINE_HOURS, 2 * lasts)))
        stages.append(stage.model_copy(update={"deadline_hours": min(deadline, 100_000)}))
    days = math.ceil(hours / 2.4) / 10 if hourly else None
    return Forecast(policy.primary, round(users), days), policy.model_copy(update={"stages": stages})
