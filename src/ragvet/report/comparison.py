"""A comparison of two runs, and how it reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ragvet.report.screen import Printable, grid, safe, with_interval
from ragvet.report.summary import at_one_cutoff
from ragvet.stats.estimates import Estimate

_LISTED = 8


@dataclass(frozen=True)
class Change:
    """`baseline` and `candidate` are means over the cases scored in both. `by_people`: labels corrected them.

    `direction` is 1 if more is better, and -1 if less is.
    """

    baseline: float
    candidate: float
    difference: Estimate
    by_people: bool
    direction: int

    @property
    def gain(self) -> int:
        """1 if it is clearly better, -1 if clearly worse, and otherwise 0."""
        return self.direction * (((self.difference.low or 0) > 0) - ((self.difference.high or 0) < 0))


@dataclass(frozen=True)
class Moved:
    """A case, with its cause in each run."""

    id: str
    was: str
    now: str


@dataclass(frozen=True)
class Preference:
    """`share` is the candidate's wins, with a tie as half."""

    judges: list[str]
    wins: int
    ties: int
    losses: int
    share: Estimate


@dataclass(frozen=True, repr=False)
class Comparison(Printable):
    """`moved` names the layers that changed significantly. `settings` has the declared ones that differ."""

    baseline: str
    candidate: str
    cases: int
    retrieval: dict[str, Change]
    generation: dict[str, Change]
    rates: dict[str, Change]
    causes: dict[str, Change]
    broken: list[Moved]
    fixed: list[Moved]
    moved: list[str]
    same_passages: bool
    settings: dict[str, tuple[str | None, str | None]]
    preference: Preference | None
    notes: list[str]

    @property
    def tables(self) -> dict[str, Mapping[str, Change]]:
        shown = at_one_cutoff({name: one.baseline + one.candidate for name, one in self.retrieval.items()})
        retrieval = {name: self.retrieval[name] for name in shown}
        tables = {"Rates": self.rates, "Retrieval": retrieval, "Generation": self.generation, "Causes": self.causes}
        return {title: changes for title, changes in tables.items() if changes}

    def findings(self) -> Iterator[str]:
        yield from self.conclusions()
        for title, cases in (("Newly broken", self.broken), ("Newly fixed", self.fixed)):
            listed = ", ".join(f"{c.id} ({c.now if cases is self.broken else 'was ' + c.was})" for c in cases[:_LISTED])
            if cases:
                yield f"{title}, {len(cases):,}: {listed}{', …' * (len(cases) > _LISTED)}"
        yield from self.notes

    def conclusions(self) -> Iterator[str]:
        moved = " and ".join(self.moved)
        yield f"{moved.capitalize()} moved." if moved else "Neither layer moved by more than chance."
        if self.same_passages:
            yield "Both runs had the same passages, so any difference comes from generation."
        if self.settings:
            yield "Settings: " + ", ".join(
                f"{key} {old or 'unset'} -> {new or 'unset'}" for key, (old, new) in self.settings.items()
            )
        if liked := self.preference:
            counts = f"{liked.wins:,} wins, {liked.ties:,} ties and {liked.losses:,} losses"
            yield f"Side by side, the candidate has {counts}: a share of {with_interval(liked.share)}."

    def sections(self) -> Iterator[RenderableType]:
        yield Text.assemble(safe(f"{self.baseline} -> {self.candidate}", "bold"), f": {self.cases:,} cases")
        for title, changes in self.tables.items():
            yield from ("", _table(title, changes))
        yield ""
        yield from map(safe, self.findings())


def cells(change: Change) -> list[str]:
    difference = with_interval(change.difference, "+.2f") + " by labels" * change.by_people
    return [f"{change.baseline:.2f}", f"{change.candidate:.2f}", difference, f"{change.difference.scored:,}"]


def _table(title: str, changes: Mapping[str, Change]) -> Table:
    table = grid(title, "Baseline", "Candidate", "Change (95%)", "Cases", right=(1, 2, 4))
    table.columns[0].min_width = 20
    for name, change in changes.items():
        table.add_row(safe(name), *cells(change), style="bold" if change.gain else None)
    return table
