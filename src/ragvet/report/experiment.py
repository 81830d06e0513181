"""An experiment's result, and how it reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rich.console import RenderableType
from rich.text import Text

from ragvet.report.screen import Printable, grid, safe, with_interval
from ragvet.stats.estimates import Estimate


@dataclass(frozen=True)
class FixedHorizon:
    """Welch's test. It holds for one look, at a size that was chosen beforehand."""

    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Difference:
    """A variant minus control, with an always-valid interval. `users_needed` are the further ones to settle it."""

    value: float
    low: float
    high: float
    verdict: Literal["better", "worse", "higher", "lower", "no real difference", "undecided"]
    users_needed: int | None
    fixed_horizon: FixedHorizon


@dataclass(frozen=True)
class Outcome:
    """One metric. A variant with too few users has no difference yet."""

    is_rate: bool
    variants: dict[str, Estimate]
    differences: dict[str, Difference]

    def level(self, variant: str) -> str:
        value = self.variants[variant].value
        return "-" if value is None else f"{value:.1%}" if self.is_rate else f"{value:,.4g}"

    def change(self, variant: str) -> str:
        found = self.differences[variant]
        return with_interval(
            Estimate(found.value, found.low, found.high, 0), *(("+.1f", 100) if self.is_rate else ("+.3g", 1))
        )


@dataclass(frozen=True)
class Variant:
    users: int
    interactions: int
    settings: dict[str, str]


@dataclass(frozen=True)
class Split:
    """The sample-ratio check. `users` are those that it counted, and `expected` what the shares would give."""

    broken: bool
    users: dict[str, int]
    expected: dict[str, float]

    def __str__(self) -> str:
        counts = ", ".join(f"{name} {self.users[name]:,}/{planned:,.0f}" for name, planned in self.expected.items())
        return f"The split is broken, so no result can be trusted. Users seen/planned: {counts}."


@dataclass(frozen=True, repr=False)
class ExperimentResult(Printable):
    """`changed` has the declared settings that differ. `confined_to_llm` is None if none do."""

    name: str
    running: bool
    stages: int
    variants: dict[str, Variant]
    metrics: dict[str, Outcome]
    split: Split | None
    changed: list[str]
    confined_to_llm: bool | None
    notes: list[str]

    def findings(self) -> Iterator[str]:
        if self.split and self.split.broken:
            yield str(self.split)
        changed = ", ".join(self.changed)
        if self.confined_to_llm is None:
            yield "The variants declare no differing settings, so the change cannot be placed."
        elif self.confined_to_llm:
            yield f"The change is confined to the LLM. These settings differ: {changed}."
        else:
            yield f"The change is not confined to the LLM. These settings differ: {changed}."
        if self.stages > 1:
            yield "Changes are measured within each stage of the ramp, so they may not equal the gap between levels."
        yield from self.notes

    def sections(self) -> Iterator[RenderableType]:
        counts = "; ".join(f"{n} {v.users:,} users, {v.interactions:,} interactions" for n, v in self.variants.items())
        yield Text.assemble(safe(self.name, "bold"), ": ", safe(counts))
        control, *others = self.variants
        for other in others:
            table = grid("", control, other, "Change (95%, always valid)", "", "More users", right=(1, 2, 5))
            for name, outcome in self.metrics.items():
                said = ["", "too few users", ""]
                if found := outcome.differences.get(other):
                    said = [
                        outcome.change(other),
                        found.verdict,
                        f"{found.users_needed:,}" if found.users_needed else "",
                    ]
                table.add_row(safe(name), outcome.level(control), outcome.level(other), *said)
            yield from ("", table)
        yield ""
        yield from map(safe, self.findings())
