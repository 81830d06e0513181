"""A run's summary: two layers of scores, and the causes in the order to fix them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from ragvet.generation.metrics import FROM_PASSAGES
from ragvet.report.screen import as_text, estimate_table, grid, safe
from ragvet.stats.estimates import Estimate

_METHODS = {"direct": "direct cosine", "reverse questions": "reverse questions", FROM_PASSAGES: "points from passages"}


@dataclass(frozen=True)
class CauseShare:
    cause: str
    detail: str | None
    cases: int
    share: Estimate
    next_step: str


@dataclass(frozen=True, repr=False)
class Summary:
    """`remarks` counts, for each metric, the reasons why cases are unscored and the methods that scored them."""

    run: str
    id: str
    cases: int
    sampled_from: int | None
    judges: list[str]
    retrieval: dict[str, Estimate]
    generation: dict[str, Estimate]
    rates: dict[str, Estimate]
    causes: list[CauseShare]
    passed: int
    small_talk: int
    judge_failed: int
    label_gaps: list[str]
    skipped: dict[str, int]
    remarks: dict[str, dict[str, int]]
    notes: list[str]
    stopped: str | None

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        document = asdict(self)
        for rate in document["rates"].values():
            rate["labels"] = 0
        return document

    def __rich__(self) -> Group:
        return Group(*_sections(self))

    def __repr__(self) -> str:
        return as_text(self)


def _sections(summary: Summary) -> Iterator[RenderableType]:
    sampled = f" sampled from {summary.sampled_from:,}" if summary.sampled_from else ""
    counts = [f"{summary.cases:,} cases{sampled}", f"{summary.passed:,} pass"]
    counts += [f"{summary.small_talk:,} need no retrieval"] if summary.small_talk else []
    yield Text.assemble(safe(summary.run, "bold"), f": {', '.join(counts)}")
    yield from (safe(note, "yellow") for note in summary.notes)

    estimates = summary.retrieval | summary.generation
    remarks = {name: _remark(name, estimates[name], summary.remarks.get(name, {})) for name in estimates}
    yield ""
    yield estimate_table("Retrieval", _one_cutoff(summary.retrieval), remarks)
    if summary.generation:
        yield ""
        yield estimate_table("Generation", summary.generation, remarks)
    if rates := [f"{name} {rate.value:.0%}" for name, rate in summary.rates.items() if rate.value is not None]:
        yield ""
        yield Text.assemble(("Rates  ", "bold"), ", ".join(rates))

    if summary.causes:
        table = grid("Fix this first", "Cases", "Share (95%)", "Next step", right=(1, 2))
        for place, cause in enumerate(summary.causes, 1):
            name = f"{place}. {cause.cause}" + (f"/{cause.detail}" if cause.detail else "")
            share = f"{cause.share.value:.0%} ({cause.share.low:.0%}-{cause.share.high:.0%})"
            table.add_row(Text(name, "bold red" if place == 1 else ""), f"{cause.cases:,}", share, cause.next_step)
        for column in table.columns[:3]:
            column.no_wrap = True
        yield ""
        yield table
    yield ""
    yield from (safe(line, "dim") for line in _caveats(summary))


def _caveats(summary: Summary) -> Iterator[str]:
    for test, count in summary.skipped.items():
        yield f"Not tested on {count:,} passing cases: {test}."
    if gaps := summary.label_gaps:
        listed = ", ".join(gaps[:5]) + (", …" if gaps[5:] else "")
        yield f"Right answers from passages with no label, so the labels have a gap ({len(gaps):,}): {listed}"
    if summary.judges:
        yield f"No person has checked the judge ({', '.join(summary.judges)}) yet. Intervals cover sampling error only."


def _remark(metric: str, estimate: Estimate, notes: dict[str, int]) -> str:
    if not estimate.scored:
        return next(iter(notes), "")[:60]
    remarks = [f"{count:,} {status.replace('_', ' ')}" for status, count in estimate.unscored.items()]
    remarks += [method for note, method in _METHODS.items() if note in notes]
    return "lower is better" if metric == "noise_sensitivity" else ", ".join(remarks)


def _one_cutoff(estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    """Of many cut-offs, only the first past 1 that reaches the full recall. `--json` and `--out` have them all."""
    recalls = {name.partition("@")[2]: e.value or 0 for name, e in estimates.items() if name.startswith("recall@")}
    if len(estimates) <= 12 or not recalls:
        return estimates
    cutoff = max(recalls, key=lambda k: (k != "1", recalls[k]))
    return {name: estimate for name, estimate in estimates.items() if name.partition("@")[2] in ("", cutoff)}
