"""The evaluator's own service level: whether the judge answers, how much it judges, and how soon."""

import time

from ragvet.release.alerts import raise_alert
from ragvet.report.release import Service
from ragvet.settings import Settings
from ragvet.store.checks import load_checks
from ragvet.store.database import Database
from ragvet.store.marks import read_mark, write_mark

LEADER, LEASE_SECONDS = "leader", 15
"""The mark of the server that does the judging, and how long it holds without being renewed."""


def service_level(database: Database, settings: Settings) -> Service:
    """A batch that is still being judged counts for the time that it has taken so far, so a hung judge shows."""
    now, goals = time.time(), settings.service
    checks = load_checks(database, now - goals.window_seconds)
    ended = [check for check in checks if check.ended]
    if not (leader := read_mark(database, LEADER)) or now - leader.time > LEASE_SECONDS:
        checks = ended  # No server is at work, so any other was cut off.
    availability = sum(not check.failure for check in ended) / len(ended) if ended else None
    cases = sum(check.cases for check in ended)
    judged = sum(check.judged for check in ended) / cases if cases else None
    slowest = max(((check.ended or now) - check.started for check in checks), default=None)

    breaches = []
    if availability is not None and availability < goals.availability:
        breaches.append(
            f"The judge answered {availability:.0%} of the time, against an objective of {goals.availability:.0%}."
        )
        breaches += [check.failure for check in ended if check.failure][-1:]
    if judged is not None and judged < goals.judged:
        breaches.append(f"{judged:.0%} of sampled cases were judged, against an objective of {goals.judged:.0%}.")
    if slowest is not None and slowest > goals.verdict_seconds:
        breaches.append(f"A verdict took {slowest:.0f} s, against an objective of {goals.verdict_seconds:g} s.")
    return Service(availability, judged, slowest, breaches)


def watch_service(database: Database, settings: Settings) -> None:
    """Alert when a breach begins, and when it ends."""
    service = service_level(database, settings)

    def has_changed() -> bool:
        was = bool((mark := read_mark(database, "breached")) and mark.body)
        return was != bool(service.breaches) and service.verdict_seconds is not None

    if has_changed():
        with database.transaction(exclusive=True):
            if has_changed():
                write_mark(database, "breached", bool(service.breaches))
                kind, summary = "evaluator.recovered", "The evaluator meets its objectives again."
                if service.breaches:
                    kind, summary = "evaluator.breach", "The evaluator misses its objectives, so releases are capped."
                raise_alert(database, (kind, time.time()), kind, summary, service.breaches, {})
