"""What /metrics serves. All of it comes from the store, so every server gives the same."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ragvet.release.records import list_releases
from ragvet.release.service import service_level
from ragvet.settings import Settings
from ragvet.store.database import Database
from ragvet.store.traffic import traffic_version


class _FromStore(Collector):
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def collect(self) -> Iterator[Metric]:
        interactions, feedback = traffic_version(self._database)
        yield CounterMetricFamily(
            "ragvet_interactions", "Interactions stored, counting rebuilt traces again.", interactions
        )
        yield CounterMetricFamily("ragvet_feedback", "Feedback events stored.", feedback)

        service, goals = service_level(self._database, self._settings), self._settings.service
        for name, meaning, value, goal in (
            (
                "judge_availability",
                "The share of batches and probes that the judge answered",
                service.availability,
                goals.availability,
            ),
            ("share_judged", "The share of sampled cases that were fully judged", service.judged, goals.judged),
            (
                "time_to_verdict_seconds",
                "The longest that a batch took",
                service.verdict_seconds,
                goals.verdict_seconds,
            ),
        ):
            yield GaugeMetricFamily(f"ragvet_{name}", f"{meaning}.", float("nan") if value is None else value)
            yield GaugeMetricFamily(f"ragvet_{name}_objective", f"The objective for ragvet_{name}.", goal)
        yield GaugeMetricFamily(
            "ragvet_evaluator_breached", "1 while an objective is missed.", float(bool(service.breaches))
        )

        shares = GaugeMetricFamily(
            "ragvet_release_share", "The candidate's share of users.", labels=["release", "state"]
        )
        for release in list_releases(self._database):
            shares.add_metric([release.name, release.standing.state], release.standing.share(release.policy))
        yield shares


def exposition(database: Database, settings: Settings) -> bytes:
    registry = CollectorRegistry()
    registry.register(_FromStore(database, settings))
    return generate_latest(registry)
