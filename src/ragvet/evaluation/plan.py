"""Everything that can be settled, or refused, before a model loads or the store opens."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ragvet.cases.case import Case
from ragvet.cases.read import read_cases
from ragvet.errors import InputError
from ragvet.hashing import digest
from ragvet.judges.choice import choose_judge
from ragvet.judges.questions import FINDINGS, Judge
from ragvet.retrieval.labels import Ranked, label_notes, rank_labels
from ragvet.retrieval.measures import Measure, measures_at, parse_measures
from ragvet.settings import Settings
from ragvet.store.runs import About


@dataclass(frozen=True)
class Plan:
    """`judge` is None when there are no answers to judge. Runs with one `identity` have the same results."""

    name: str
    identity: str
    about: About
    cases: list[Case]
    ranked: list[Ranked | None]
    measures: list[Measure]
    judge: Judge | None


def make_plan(
    data: object,
    settings: Settings,
    name: str | None,
    judge_names: str | Sequence[str],
    columns: Mapping[str, str],
    measure_names: Sequence[str],
    sample: int | None,
) -> Plan:
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= 200):
        raise InputError("A run's name is up to 200 printable characters.")
    if sample is not None and sample < 1:
        raise InputError(f"The sample must be at least 1 case, not {sample}.")
    measures = parse_measures(_listed(measure_names) or settings.measures)
    judge = choose_judge(_listed(judge_names) or settings.judge, settings)

    everything, notes = read_cases(data, settings.columns | dict(columns))
    source = Path(data).name if isinstance(data, str | PathLike) else "python"
    cases = _sample(everything, sample)
    ranked = [rank_labels(case) for case in cases]
    notes += label_notes(cases, ranked)
    has_labels = any(labels is not None for labels in ranked)
    has_answers = any(case.answer is not None or case.error for case in everything)
    if not has_answers and not has_labels:
        others = ", ".join(everything[0].metadata) or "none"
        raise InputError(
            f"{source} has nothing to score. Generation needs an answer column; retrieval alone needs "
            "relevant_ids with context_ids, or evidence with contexts. "
            f"Map other names with --column answer=NAME. Columns not in use: {others}."
        )
    if has_labels and not measures:
        measures = measures_at(1, 3, 5, 10)

    judges = {judge.name: digest([judge.fingerprint(kind) for kind in FINDINGS])} if has_answers else {}
    about = About(source, list(map(str, measures)), judges, len(everything) if cases is not everything else None, notes)
    identity = digest([digest(case) for case in cases], judges, about.measures)
    name = name or f"{source.partition('.')[0]}-{identity[:6]}"
    return Plan(name, identity, about, cases, ranked, measures, judge if has_answers else None)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _sample(cases: list[Case], size: int | None) -> list[Case]:
    """Drawn by a hash of the id: a larger sample holds a smaller one, and two systems' logs give the same cases."""
    if size is None or size >= len(cases):
        return cases
    drawn = heapq.nsmallest(size, range(len(cases)), key=lambda index: digest("sample", cases[index].id))
    return [cases[index] for index in sorted(drawn)]
