"""A run's summary: two layers of scores, and the causes in the order to fix them."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ragvet.diagnosis.tree import Cause
from ragvet.generation.metrics import FROM_PASSAGES
from ragvet.models.usage import Usage
from ragvet.report.screen import Printable, estimate_table, grid, safe, with_interval
from ragvet.stats.estimates import Estimate

_METHODS = {
    "direct": "a cosine, for comparing runs",
    "reverse questions": "reverse questions",
    FROM_PASSAGES: "points from passages",
}


@dataclass(frozen=True)
class Rate(Estimate):
    """`labels` corrected it, from the judge's `uncorrected` value. `more_labels` says what further ones would give."""

    labels: int = 0
    uncorrected: float | None = None
    more_labels: dict[str, float] | None = None


@dataclass(frozen=True)
class Slice:
    """The cases with one tag. `causes` are shares of them. `worse`: it fails significantly more than the rest."""

    tag: str
    failing: Estimate
    causes: dict[str, float]
    worse: bool


@dataclass(frozen=True)
class CauseShare:
    """`recoverable` is how many cases would be expected to pass if this cause were fixed."""

    cause: str
    detail: str | None
    cases: int
    share: Rate
    next_step: str
    recoverable: int | None

    @property
    def name(self) -> str:
        return str(Cause(self.cause, self.detail))


@dataclass(frozen=True, repr=False)
class Summary(Printable):
    """`remarks` counts, for each metric, the reasons why cases are unscored and the methods that scored them."""

    run: str
    id: str
    cases: int
    sampled_from: int | None
    judges: dict[str, str]
    calibrator: int
    dataset: str | None
    commit: str | None
    system: dict[str, str]
    retrieval: dict[str, Estimate]
    generation: dict[str, Estimate]
    rates: dict[str, Rate]
    causes: list[CauseShare]
    slices: list[Slice]
    passed: int
    small_talk: int
    judge_failed: int
    label_gaps: list[str]
    skipped: dict[str, int]
    remarks: dict[str, dict[str, int]]
    usage: Usage
    notes: list[str]
    stopped: str | None

    def sections(self) -> Iterator[RenderableType]:
        return _sections(self)


def _sections(summary: Summary) -> Iterator[RenderableType]:
    sampled = f" sampled from {summary.sampled_from:,}" if summary.sampled_from else ""
    counts = [f"{summary.cases:,} cases{sampled}", f"{summary.passed:,} pass"]
    counts += [f"{summary.small_talk:,} need no retrieval"] if summary.small_talk else []
    yield Text.assemble(safe(summary.run, "bold"), f": {', '.join(counts)}")
    yield from (safe(note, "yellow") for note in summary.notes)

    estimates = summary.retrieval | summary.generation
    remarks = {name: _remark(name, estimates[name], summary.remarks.get(name, {})) for name in estimates}
    yield ""
    yield estimate_table("Retrieval", one_cutoff(summary.retrieval), remarks)
    if summary.generation:
        yield ""
        yield estimate_table("Generation", summary.generation, remarks)
    yield from rate_sections(summary)
    if summary.causes:
        yield from ("", _cause_table(summary.causes))
    for one in (one for one in summary.slices if one.worse):
        failing = with_interval(one.failing, ".0%")
        yield safe(f"Worse than the rest: tag {one.tag} fails {failing}, mostly {next(iter(one.causes))}.")
    yield ""
    if any(cause.recoverable is not None for cause in summary.causes):
        yield Text("Gain is how many more cases would pass. A fixed case may still fail a later test.", "dim")
    yield from (safe(line, "dim") for line in caveats(summary))


def rate_sections(summary: Summary) -> Iterator[RenderableType]:
    rates = {name: rate for name, rate in summary.rates.items() if rate.value is not None}
    if any(rate.labels for rate in rates.values()):
        table = grid("Rates", "Share (95%)", "")
        table.columns[0].min_width = 20
        for name, rate in rates.items():
            said = f"corrected by {rate.labels:,} labels" if rate.labels else "the judge's own"
            if more := rate.more_labels:
                said += f"; {more['labels']} more would give ±{more['half_width']:.0%}"
            table.add_row(name, with_interval(rate, ".0%"), Text(said, "dim"))
        yield from ("", table)
    elif rates:
        shown = (f"{name} {rate.value:.0%} ({rate.low:.0%}-{rate.high:.0%})" for name, rate in rates.items())
        yield from ("", Text.assemble(("Rates  ", "bold"), ", ".join(shown)))


def _cause_table(causes: list[CauseShare]) -> Table:
    counted = ("Judge's cases", "Share, by labels") if causes[0].share.labels else ("Cases", "Share (95%)")
    table = grid("Fix this first", *counted, "Gain", "Next step", right=(1, 2, 3))
    for place, cause in enumerate(causes, 1):
        name = Text(f"{place}. {cause.name}", "bold red" * (place == 1))
        share = f"{cause.share.value:.0%} ({cause.share.low:.0%}-{cause.share.high:.0%})"
        gain = "" if cause.recoverable is None else f"+{cause.recoverable:,}"
        table.add_row(name, f"{cause.cases:,}", share, gain, cause.next_step)
    for column in table.columns[:4]:
        column.no_wrap = True
    return table


def caveats(summary: Summary) -> Iterator[str]:
    for test, count in summary.skipped.items():
        yield f"Not tested on {count:,} passing cases: {test}."
    if gaps := summary.label_gaps:
        listed = ", ".join(gaps[:5]) + (", …" if gaps[5:] else "")
        yield f"Right answers from passages with no label, so the labels have a gap ({len(gaps):,}): {listed}"
    if summary.usage.calls:
        yield f"Usage: {summary.usage}."
    judges = ", ".join(summary.judges)
    if judges and not any(rate.labels for rate in summary.rates.values()):
        checked = f"No person has checked the judge ({judges}) yet"
        if summary.calibrator:
            checked = f"Labels have calibrated the judge ({judges}), but none drawn from this run correct it"
        command = shlex.join(["ragvet", "labels", "next", summary.run, "--out", "labels.xlsx"])
        yield f"{checked}, so intervals leave out its errors. Start with:\n  {command}"


def _remark(metric: str, estimate: Estimate, notes: dict[str, int]) -> str:
    if not estimate.scored:
        return next(iter(notes), "")[:60]
    remarks = [f"{count:,} {status.replace('_', ' ')}" for status, count in estimate.unscored.items()]
    remarks += [method for note, method in _METHODS.items() if note in notes]
    return "lower is better" if metric == "noise_sensitivity" else ", ".join(remarks)


def one_cutoff(estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    return {name: estimates[name] for name in at_one_cutoff({name: e.value or 0 for name, e in estimates.items()})}


def at_one_cutoff(values: Mapping[str, float]) -> list[str]:
    """Of many cut-offs, only the first past 1 that reaches the full recall. `--json` and `--out` have them all."""
    recalls = {name.partition("@")[2]: value for name, value in values.items() if name.startswith("recall@")}
    if len(values) <= 12 or not recalls:
        return list(values)
    cutoff = max(recalls, key=lambda k: (k != "1", recalls[k]))
    return [name for name in values if name.partition("@")[2] in ("", cutoff)]
