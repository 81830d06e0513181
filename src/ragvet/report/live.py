"""Reports on live traffic, and how they read."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import RenderableType
from rich.text import Text

from ragvet.diagnosis.tree import Cause
from ragvet.report.screen import Printable, estimate_table, grid, safe, with_interval
from ragvet.stats.estimates import Estimate

_LISTED = 5
_ENOUGH_READ = 10


@dataclass(frozen=True)
class Topic:
    """`questions` are examples, the most typical first."""

    questions: list[str]
    share: float


@dataclass(frozen=True)
class BadTopic(Topic):
    """`share` is of all traffic. `run` and `case` name the most typical one."""

    cases: int
    cause: str
    run: str
    case: str


@dataclass(frozen=True)
class Example:
    run: str
    case: str
    question: str


@dataclass(frozen=True, repr=False)
class Faults(Printable):
    """Of a candidate's `judged` answers, which lean to disliked ones, `bad` have a fault. `cause` is the commonest."""

    judged: int
    bad: int
    cause: Cause | None
    next_step: str | None
    examples: list[Example]

    def sections(self) -> Iterator[RenderableType]:
        yield f"The judge has read {self.judged:,} of the candidate's answers, and finds a fault in {self.bad:,}."
        if self.judged < _ENOUGH_READ:
            yield "That is few. `ragvet traffic judge` reads more now."
        if self.cause:
            yield f"Most often: {self.cause}. {self.next_step}"
        for one in self.examples:
            yield safe(f"  {' '.join(one.question.split())[:50]}")
            yield safe(f"    {shlex.join(['ragvet', 'show', one.run, '--case', one.case])}")


@dataclass(frozen=True)
class Period:
    """A stretch of traffic, or a variant's. Judged figures are weighted back to all of its interactions."""

    name: str
    interactions: int
    judged: int
    rates: dict[str, Estimate]
    scores: dict[str, Estimate]
    causes: dict[str, Estimate]


@dataclass(frozen=True, repr=False)
class Drift(Printable):
    """About 5% of unchanged traffic is `uncovered`. `drifted` says that it is clearly more, or that a topic is new."""

    dataset: str
    drifted: bool
    uncovered: Estimate
    topics: list[Topic]

    def sections(self) -> Iterator[RenderableType]:
        verdict = "Traffic has drifted from" if self.drifted else "No drift from"
        yield Text(f"{verdict} {self.dataset}.", "bold")
        share = with_interval(self.uncovered, ".0%")
        yield f"It does not cover {share} of {self.uncovered.scored:,} recent questions. About 5% is usual."
        for topic in self.topics:
            yield safe(f"  New topic, {topic.share:.0%} of traffic: {' | '.join(topic.questions)}")
        if self.drifted:
            yield f"Follow it with: ragvet dataset refresh {self.dataset.partition('@')[0]}"


@dataclass(frozen=True, repr=False)
class LiveReport(Printable):
    """`disliked` are the thumbed-down answers that the judge passed. `run` is the newest day's."""

    overall: Period
    periods: list[Period]
    variants: list[Period]
    frequent: list[BadTopic]
    disliked: list[Example]
    run: str | None
    notes: list[str]

    def sections(self) -> Iterator[RenderableType]:
        overall = self.overall
        yield Text(f"Traffic, {overall.name}: {overall.interactions:,} interactions, {overall.judged:,} judged", "bold")
        yield from map(safe, self.notes)
        for title, estimates in (("Rates", overall.rates), ("Scores", overall.scores), ("Causes", overall.causes)):
            if estimates:
                yield from ("", estimate_table(title, estimates, {}))
        for title, periods in (("When (UTC)", self.periods[-14:]), ("Variant", self.variants)):
            table = grid(title, "Interactions", "Satisfaction", "Quality", "Top cause", right=(1,))
            for period in periods:
                rates = (
                    with_interval(period.rates[n], ".0%") if n in period.rates else "-"
                    for n in ("satisfaction", "quality")
                )
                table.add_row(period.name, f"{period.interactions:,}", *rates, next(iter(period.causes), ""))
            yield from ("", table) if periods else ()
        if self.frequent:
            table = grid("Frequent bad questions", "Share", "Mostly", right=(1,))
            for topic in self.frequent[:_LISTED]:
                table.add_row(safe(topic.questions[0]), f"{topic.share:.1%}", topic.cause)
            yield from ("", table)
        if self.disliked:
            table = grid("Thumbed down, yet passed", "Run", "Case")
            for example in self.disliked[:_LISTED]:
                table.add_row(safe(example.question), example.run, safe(example.case))
            yield from ("", table)
        if self.run:
            yield from (
                "",
                f"Label some: {shlex.join(['ragvet', 'labels', 'next', self.run, '-n', '20', '--out', 'labels.xlsx'])}",
            )
