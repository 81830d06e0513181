"""Reading the facts that the cause tree tests out of a case's labels, findings and scores."""

from collections.abc import Mapping

from ragvet.cases.case import Case
from ragvet.diagnosis.tree import Facts
from ragvet.generation.metrics import COMPLETE, noisy_claims
from ragvet.judges.findings import Findings
from ragvet.retrieval.labels import Ranked, matches_by_document
from ragvet.scores import Score


def gather_facts(
    case: Case, ranked: Ranked | None, findings: Findings, scores: Mapping[str, Score], has_answers: bool
) -> Facts:
    def verdict(name: str) -> bool | None:
        value = scores[name].value if name in scores else None
        return None if value is None else value >= 0.5

    grounding, coverage = findings.grounding, findings.coverage
    compared = coverage if coverage and coverage.points and (case.reference or case.evidence) else None
    return Facts(
        replied=case.replied if has_answers or case.error else None,
        answerable=case.answerable,
        small_talk=findings.small_talk and not ranked,
        # The cause needs neither the relevancy cosine nor custom criteria.
        judge_failed=not findings.failures.keys().isdisjoint({"sources", "grounding", "coverage"}),
        has_retrieval_data=case.has_retrieval_data,
        retrieved=_retrieved(case, ranked, findings),
        retrieval_unsure=not ranked and findings.sources is not None and 0.1 < findings.sources.sufficient < 0.8,
        abstained=grounding.declines if grounding else None,
        faithful=verdict("p_faithful"),
        contradicted=bool(grounding and any(claim.verdict == "contradicted" for claim in grounding.claims)),
        relevant=verdict("p_relevant"),
        noisy=noisy_claims(findings) > 0,
        agrees=not any(compared.contradicted) if compared else None,
        complete=verdict("p_complete"),
        missed_points_retrieved=_missed_points_retrieved(case, ranked, findings),
    )


def _retrieved(case: Case, ranked: Ranked | None, findings: Findings) -> bool | None:
    if case.answerable is False or (findings.small_talk and not ranked):
        return None
    if ranked:
        return any(rank for _, rank in ranked)
    if findings.sources is None:
        return None
    found = findings.sources.sufficient >= 0.5
    # A tool's result may be what answers the question, and then retrieval has missed nothing.
    answered_by_tool = findings.grounding and any(claim.from_extra_context for claim in findings.grounding.claims)
    return None if not found and answered_by_tool else found


def _missed_points_retrieved(case: Case, ranked: Ranked | None, findings: Findings) -> bool | None:
    if ranked and all(rank for _, rank in ranked) and not matches_by_document(case):
        return True
    if not (findings.coverage and findings.coverage.points and findings.sources):
        return None
    points = zip(findings.sources.points, findings.coverage.credits, strict=True)
    missed = [point.verdict == "supported" for point, credit in points if credit < COMPLETE]
    return any(missed) if missed else None
