"""The stored table of a run: a row for each case, with what its labels and each judge say, before any calibration."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from ragvet.calibration.calibrator import DIMENSIONS
from ragvet.calibration.families import family_of
from ragvet.cases.case import Case
from ragvet.cases.citations import has_citation
from ragvet.diagnosis.facts import gather_facts
from ragvet.diagnosis.judged_retrieval import score_judged_retrieval
from ragvet.diagnosis.misses import Trace
from ragvet.generation.custom import Custom
from ragvet.generation.metrics import METRICS, score_generation
from ragvet.hashing import digest
from ragvet.judges.findings import Findings
from ragvet.retrieval.labels import Ranked, score_retrieval
from ragvet.retrieval.measures import NAMES, Measure

OPINION = "judge:"
ERASED = "erased"
"""The content of a case from traffic whose text has been deleted. Its scores remain."""
_FACTS = (
    "replied",
    "small_talk",
    "retrieved",
    "retrieval_unsure",
    "abstained",
    "contradicted",
    "noisy",
    "agrees",
    "missed_points_retrieved",
)
_CASE_COLUMNS: dict[str, Any] = {
    "id": pl.String,
    "group": pl.String,
    "tags": pl.List(pl.String),
    "content": pl.String,
    "asked": pl.String,
    "passages": pl.String,
    "author": pl.String,
    "answer_length": pl.Int64,
    "latency_ms": pl.Float64,
    "thumbs": pl.String,
    "must_pass": pl.Boolean,
    "answerable": pl.Boolean,
    "has_retrieval_data": pl.Boolean,
    "has_labels": pl.Boolean,
    "has_points": pl.Boolean,
}
_MISS_COLUMNS = dict.fromkeys(("miss_detail", "miss_evidence", "miss_chunk"), pl.String)
# The column names that a custom metric may not take.
RESERVED = re.compile(
    "|".join([*_CASE_COLUMNS, *_FACTS, *DIMENSIONS, *METRICS, *NAMES, "judge_failed", "cause"])
    + r"|(p|tie|label|miss|cause|context|live)_.*|.*_(status|note)"
)


def tabulate(
    cases: Sequence[Case],
    ranked: Sequence[Ranked | None],
    measures: Sequence[Measure],
    opinions: Mapping[str, pl.DataFrame],
    traces: Mapping[int, Trace],
) -> pl.DataFrame:
    """Each judge's opinions are one struct column."""
    described = pl.DataFrame(
        [_describe(*pair) for pair in zip(cases, ranked, strict=True)], _CASE_COLUMNS, orient="row"
    )
    misses = [(t.detail, t.evidence, t.chunk) if (t := traces.get(n)) else (None,) * 3 for n in range(len(cases))]
    return described.hstack(
        [
            *(score_retrieval(cases, ranked, measures) if measures else ()),
            *pl.DataFrame(misses, _MISS_COLUMNS, orient="row"),
            *(opinion.to_struct(OPINION + judge) for judge, opinion in opinions.items()),
        ]
    )


def any_cites(cases: Iterable[Case]) -> bool:
    """Citations are scored only in a run where some answer has one."""
    return any(has_citation(case.answer, case.contexts or ()) for case in cases if case.answer)


def opinion_of(
    cases: Sequence[Case],
    ranked: Sequence[Ranked | None],
    findings: Sequence[Findings] | None,
    custom: Custom,
    cites: bool,
) -> pl.DataFrame:
    """One judge's scores and facts. `findings` is None when there are no answers, and so nothing was judged."""
    rows = []
    for position, (case, labels) in enumerate(zip(cases, ranked, strict=True)):
        found, row = findings[position] if findings else Findings(), dict[str, Any]()
        scores = score_judged_retrieval(case, found) | score_generation(case, found, cites) if findings else {}
        for name, score in (scores | custom.score(case, found)).items():
            row |= {name: score.value, f"{name}_status": score.status.value, f"{name}_note": score.note}
        facts = gather_facts(case, labels, found, scores, has_answers=findings is not None)
        rows.append(row | {name: getattr(facts, name) for name in (*_FACTS, "judge_failed")})
    return pl.DataFrame(rows, schema={name: _type_of(name) for name in rows[0]})


def _describe(case: Case, ranked: Ranked | None) -> tuple[object, ...]:
    return (
        case.id,
        case.group,
        list(case.tags),
        case.content_hash,
        case.asked_hash,
        digest(case.texts or case.contexts, case.extra_context),
        family_of(case.model),
        len(case.answer or ""),
        case.latency_ms,
        case.thumbs,
        bool(case.must_pass),
        case.answerable,
        case.has_retrieval_data,
        bool(ranked),
        bool(case.reference or case.evidence),
    )


def _type_of(column: str) -> type[pl.DataType]:
    if column in (*_FACTS, "judge_failed"):
        return pl.Boolean
    return pl.String if column.endswith(("_status", "_note")) else pl.Float64
