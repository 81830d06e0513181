"""Retrieval scores that need no labels. They come from the sources finding, which never sees the answer."""

from statistics import fmean

from ragvet.cases.case import Case
from ragvet.generation.metrics import SMALL_TALK, missing
from ragvet.judges.findings import Findings
from ragvet.scores import Score, not_applicable

METRICS = ("context_recall", "context_precision")


def score_judged_retrieval(case: Case, findings: Findings) -> dict[str, Score]:
    sources = findings.sources
    if sources is None or findings.small_talk:
        return dict.fromkeys(METRICS, SMALL_TALK if sources else missing(findings, "sources"))
    if case.answerable is False:
        return dict.fromkeys(METRICS, not_applicable("the question is unanswerable"))
    ranks = [rank for rank, relevant in enumerate(sources.relevant, 1) if relevant]
    # Points written from the passages are all in the passages: retrieval may not grade itself.
    given = sources.points_given
    return {
        "context_recall": Score(fmean(point.verdict == "supported" for point in sources.points))
        if given
        else not_applicable("no reference or evidence"),
        "context_precision": Score(fmean(hits / rank for hits, rank in enumerate(ranks, 1)) if ranks else 0.0),
    }
