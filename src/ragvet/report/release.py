"""A release's status and history, the evaluator's service level, and how they read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from rich.console import RenderableType
from rich.text import Text

from ragvet.report.screen import Printable, safe
from ragvet.settings import Policy

State = Literal["degraded", "canary", "released", "blocked", "halted"]
_STYLES = {"released": "bold green", "canary": "bold", "degraded": "bold yellow"}


@dataclass(frozen=True)
class Forecast:
    """`users` are those with the primary metric, in both variants. `days` is None with no traffic to go by."""

    primary: str
    users: int
    days: float | None

    def __str__(self) -> str:
        needs = f"An equal candidate needs about {self.users:,} users whose {self.primary} is known"
        return f"{needs}." if self.days is None else f"{needs}: {self.days:g} days at last week's traffic."


@dataclass(frozen=True)
class Service:
    """A figure is None if the judge has had no such work lately. `breaches` describe the missed objectives."""

    availability: float | None
    judged: float | None
    verdict_seconds: float | None
    breaches: list[str]


@dataclass(frozen=True)
class Entry:
    """One step of a release. `by` is a person, or "ragvet". `evidence` is what an automatic step was decided on."""

    time: float
    event: str
    by: str
    state: State
    share: float
    reasons: list[str]
    evidence: dict[str, Any] | None


@dataclass(frozen=True, repr=False)
class Status(Printable):
    """`reasons` are those of the last step. `waiting` says what the next one needs."""

    name: str
    state: State
    share: float
    reasons: list[str]
    waiting: list[str]
    baseline: str
    candidate: str
    gate: str
    trial: bool
    started: float
    forecast: Forecast
    policy: Policy
    service: Service
    next_command: str | None

    def sections(self) -> Iterator[RenderableType]:
        state = Text(self.state + " (trial)" * self.trial, _STYLES.get(self.state, "bold red"))
        yield Text.assemble(safe(self.name, "bold"), ": ", state, f", {self.share:.0%} on ", safe(self.candidate))
        yield from (safe(f"  {reason}") for reason in self.reasons)
        yield from (safe(f"  Waiting: {reason}", "dim") for reason in self.waiting)
        if self.state in ("canary", "degraded"):
            yield Text(f"  {self.forecast}", "dim")
        yield from (safe(f"  Evaluator: {breach}", "yellow") for breach in self.service.breaches)
        if self.next_command:
            lead = "Fix it and start another release, or let users decide:\n " if self.state == "blocked" else "Next:"
            yield safe(f"{lead} {self.next_command}")
