"""The table of results: a flat row for each case, derived from its labels and findings."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ragvet.cases.case import Case
from ragvet.cases.citations import read_answer
from ragvet.diagnosis.facts import gather_facts
from ragvet.diagnosis.judged_retrieval import score_judged_retrieval
from ragvet.diagnosis.tree import PASS, diagnose
from ragvet.generation.metrics import score_generation
from ragvet.judges.findings import Findings
from ragvet.retrieval.labels import Ranked, score_retrieval
from ragvet.retrieval.measures import Measure

_FACTS = ("retrieved", "abstained", "faithful", "relevant", "agrees", "complete")


def tabulate(
    cases: Sequence[Case],
    ranked: Sequence[Ranked | None],
    findings: Sequence[Findings] | None,
    measures: Sequence[Measure],
) -> pl.DataFrame:
    """`findings` is None when there are no answers, and so nothing was judged."""
    cites = any(s.citations for case in cases for s in read_answer(case.answer or "", case.contexts or ()))
    rows = [
        _row(case, labels, findings[position] if findings else None, cites)
        for position, (case, labels) in enumerate(zip(cases, ranked, strict=True))
    ]
    judged = pl.DataFrame(rows, schema={name: _type_of(name) for name in rows[0]})
    identity = pl.DataFrame(
        {
            "id": [c.id for c in cases],
            "group": [c.group for c in cases],
            "tags": [list(c.tags) for c in cases],
        },
        schema_overrides={"tags": pl.List(pl.String)},
    )
    ranking = score_retrieval(cases, ranked, measures) if measures else pl.DataFrame()
    return identity.hstack([*ranking, *judged])


def _row(case: Case, ranked: Ranked | None, findings: Findings | None, cites: bool) -> dict[str, Any]:
    scores = score_judged_retrieval(case, findings) | score_generation(case, findings, cites) if findings else {}
    facts = gather_facts(case, ranked, findings or Findings(), scores, has_answers=findings is not None)
    cause = diagnose(facts)
    row: dict[str, Any] = {}
    for name, score in scores.items():
        row |= {name: score.value, f"{name}_status": score.status.value, f"{name}_note": score.note}
    return row | {
        **{name: getattr(facts, name) for name in _FACTS},
        "label_gap": bool(ranked) and facts.retrieved is False and cause == PASS,
        "judge_failed": bool(findings and findings.failures),
        "cause": cause.name,
        "cause_detail": cause.detail,
    }


def _type_of(column: str) -> type[pl.DataType]:
    if column in (*_FACTS, "label_gap", "judge_failed"):
        return pl.Boolean
    return pl.String if column.endswith(("_status", "_note", "cause", "_detail")) else pl.Float64
