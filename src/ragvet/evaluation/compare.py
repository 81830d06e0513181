"""What changed between two runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from ragvet.diagnosis.tree import FINE
from ragvet.evaluation.pairing import Measured, Pairing
from ragvet.evaluation.pairwise import judge_pairs
from ragvet.evaluation.run import Run, RunLike, load_run
from ragvet.evaluation.summarize import UNRANKED
from ragvet.report.case import CaseReport
from ragvet.report.comparison import Change, Comparison, Moved
from ragvet.scores import direction
from ragvet.settings import load_settings
from ragvet.stats.paired import Paired


def compare(
    baseline: RunLike,
    candidate: RunLike,
    *,
    shared: bool = False,
    pairwise: Sequence[str] = (),
    html: str | PathLike[str] | None = None,
    language: str | None = None,
) -> Comparison:
    """Paired differences, candidate minus baseline.

    Args:
        baseline: A run, its name or id, or an exported file.
        candidate: The same.
        shared: Compare only the cases that both runs have, where otherwise a difference is refused.
        pairwise: LLM judges that also say which answer to each question is better.
        html: A file to write the comparison to, as a report that needs no other file.
        language: The report's, "en" or "ko". By default it is that of the questions.
    """
    pairing = Pairing(load_run(baseline), load_run(candidate), shared)
    settings = load_settings()
    comparison = describe(pairing, settings.gate.lower_is_better)
    if pairwise:
        judges = [pairwise] if isinstance(pairwise, str) else pairwise
        comparison = replace(comparison, preference=judge_pairs(pairing, judges, settings))
    if html:
        from ragvet.report.html.files import MOST_CASES, write_comparison_report

        pairs = side_by_side(pairing.baseline, pairing.candidate, comparison.broken[: MOST_CASES // 2])
        write_comparison_report(comparison, pairs, Path(html), language)
    return comparison


def side_by_side(baseline: Run, candidate: Run, moved: Sequence[Moved]) -> Iterator[tuple[CaseReport, CaseReport]]:
    return ((baseline.case(one.id), candidate.case(one.id)) for one in moved)


def describe(pairing: Pairing, lower_is_better: Collection[str]) -> Comparison:
    old, new = pairing.old, pairing.new
    before, after = (run.results.record.about for run in (pairing.baseline, pairing.candidate))
    rates = pairing.rates
    layers = {
        "retrieval": pairing.retrieval | {name: rates[name] for name in rates if name == "retrieved"},
        "generation": pairing.generation | {name: rates[name] for name in rates if name != "retrieved"},
    }
    both = pl.DataFrame(
        {"id": old["id"], "was": _named(old), "now": _named(new), "old": old["cause"], "new": new["cause"]}
    )
    broken = both.filter(pl.col("old").is_in(FINE), ~pl.col("new").is_in(UNRANKED))
    fixed = both.filter(~pl.col("old").is_in(UNRANKED), pl.col("new").is_in(FINE))

    notes = [note for run in (pairing.baseline, pairing.candidate) for note in run.stale_notes()]
    if "not_unfaithful" in rates:
        notes.append(
            "These rates differ from each run's own: declining fails a case that the other run answers, and passes "
            "faithful where there is no answer to give. not_unfaithful counts only inventions as failures."
        )
    if pairing.only_baseline or pairing.only_candidate:
        notes.append(
            f"Left out: {pairing.only_baseline:,} cases of the baseline, {pairing.only_candidate:,} of the candidate."
        )
    if pairing.left_out:
        alone = len(pairing.left_out) == len(before.judges)
        fate = "no other judge could vote in their place" if alone else "their votes are left out"
        notes.append(f"{', '.join(pairing.left_out)} share a family with the answers' authors; {fate}.")
    return Comparison(
        baseline=pairing.baseline.name,
        candidate=pairing.candidate.name,
        cases=old.height,
        retrieval=_changes(pairing.retrieval, lower_is_better),
        generation=_changes(pairing.generation, lower_is_better),
        rates=_changes(rates, lower_is_better),
        causes={
            cause: _cause_change(pairing, cause)
            for cause in sorted({*old["cause"].unique(), *new["cause"].unique()} - set(FINE))
        },
        broken=[Moved(*row) for row in broken.select("id", "was", "now").iter_rows()],
        fixed=[Moved(*row) for row in fixed.select("id", "was", "now").iter_rows()],
        moved=[layer for layer, found in layers.items() if _moved(found)],
        same_passages=bool(
            pairing.same_passages[
                (old["replied"].ne_missing(False) & new["replied"].ne_missing(False)).to_numpy()
            ].all()
        ),
        settings={
            k: (before.system.get(k), after.system.get(k))
            for k in before.system | after.system
            if before.system.get(k) != after.system.get(k)
        },
        preference=None,
        notes=notes,
    )


def _named(table: pl.DataFrame) -> pl.Series:
    return table.select(pl.concat_str("cause", "cause_detail", separator="/", ignore_nulls=True)).to_series()


def _changes(found: Mapping[str, Measured], lower_is_better: Collection[str]) -> dict[str, Change]:
    return {
        name: Change(m.baseline, m.candidate, m.change.estimate(), m.by_people, direction(name, lower_is_better))
        for name, m in found.items()
    }


def _cause_change(pairing: Pairing, cause: str) -> Change:
    old, new = ((table["cause"] == cause).cast(pl.Float64).to_numpy() for table in (pairing.old, pairing.new))
    return Change(float(old.mean()), float(new.mean()), Paired(new - old, pairing.groups).estimate(), False, -1)


def _moved(found: Mapping[str, Measured]) -> bool:
    """Whether any of a layer's metrics changed, in either direction, allowing for how many there are."""
    falls = [measured.change.chance_of_fall() for measured in found.values() if measured.change.changes.any()]
    return any(min(fall, 1 - fall) < 0.025 / len(falls) for fall in falls if fall < 1)
