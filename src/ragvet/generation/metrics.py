"""The generation metrics, and the probabilities that a person would pass the answer."""

import math
from statistics import fmean

from ragvet.cases.case import Case
from ragvet.cases.citations import read_answer
from ragvet.judges.combiner import chance
from ragvet.judges.findings import Findings
from ragvet.scores import ABSTAINED, Score, judge_failed, not_applicable

METRICS = (
    "faithfulness",
    "relevancy",
    "completeness",
    "noise_sensitivity",
    "citation_precision",
    "citation_recall",
)
# An answer is complete when it gives this share of the key points.
COMPLETE = 0.8
FROM_PASSAGES = "key points from the passages"
UNCITED = not_applicable("no citations")
SMALL_TALK = not_applicable("the turn needs no retrieval")


def score_generation(case: Case, findings: Findings, system_cites: bool) -> dict[str, Score]:
    """The metrics, and `p_faithful`, `p_relevant` and `p_complete`.

    `system_cites` says that some answer in the run has citations, so that one without any has left them out.
    """
    scores = _faithfulness(case, findings) | _relevancy(findings) | _completeness(case, findings)
    claims_missing = scores["faithfulness"] if scores["faithfulness"].value is None else None
    scores["noise_sensitivity"] = claims_missing or _noise_sensitivity(findings)
    precision, recall = (claims_missing,) * 2 if claims_missing else _citations(case, findings, system_cites)
    scores |= {"citation_precision": precision, "citation_recall": recall}
    if not case.replied:
        return dict.fromkeys(scores, not_applicable("no answer"))
    if findings.grounding and findings.grounding.declines:
        return dict.fromkeys(scores, ABSTAINED)
    return scores


def noisy_claims(findings: Findings) -> int:
    """Claims in a wrong or off-topic sentence whose only support is irrelevant passages."""
    if not (findings.grounding and findings.coverage and findings.sources):
        return 0
    relevant, stray = findings.sources.relevant, findings.coverage.stray
    return sum(
        claim.sentence in stray and bool(claim.passages) and not any(relevant[i] for i in claim.passages)
        for claim in findings.grounding.claims
    )


def missing(findings: Findings, *kinds: str) -> Score:
    """The score of a metric that lacks one of these findings."""
    failure = next((findings.failures[kind] for kind in kinds if kind in findings.failures), None)
    return not_applicable("no passage text") if failure is None else judge_failed(failure)


def _faithfulness(case: Case, findings: Findings) -> dict[str, Score]:
    if case.texts is None and case.extra_context is None:
        gap = not_applicable("no passage text")
    elif findings.grounding is None:
        gap = missing(findings, "grounding")
    elif verdicts := findings.grounding.verdicts:
        return {
            "faithfulness": Score(verdicts.count("supported") / len(verdicts)),
            "p_faithful": Score(findings.grounding.support),
        }
    else:
        gap = not_applicable("no factual claim")
    return {"faithfulness": gap, "p_faithful": gap}


def _relevancy(findings: Findings) -> dict[str, Score]:
    if findings.small_talk:
        return {"relevancy": SMALL_TALK, "p_relevant": SMALL_TALK}
    similarity, coverage = findings.relevancy, findings.coverage
    return {
        "relevancy": Score(min(max(similarity.cosine, 0.0), 1.0), note=similarity.method)
        if similarity
        else missing(findings, "reverse", "relevancy"),
        "p_relevant": Score(chance("relevant", coverage.answer)) if coverage else missing(findings, "coverage"),
    }


def _completeness(case: Case, findings: Findings) -> dict[str, Score]:
    given = bool(case.reference or case.evidence)
    if findings.small_talk:
        gap = SMALL_TALK
    elif findings.coverage is None or (not given and "sources" in findings.failures):
        gap = missing(findings, "coverage", "sources")
    elif credits := findings.coverage.credits:
        share = fmean(credits)
        return {
            "completeness": Score(share, note=None if given else FROM_PASSAGES),
            "p_complete": Score(1 / (1 + math.exp(-12 * round(share - COMPLETE, 9)))),
        }
    else:
        gap = not_applicable("no reference, and no key point in the passages")
    return {"completeness": gap, "p_complete": gap}


def _noise_sensitivity(findings: Findings) -> Score:
    if not (findings.grounding and findings.coverage and findings.sources):
        return missing(findings, "sources", "coverage")
    return Score(noisy_claims(findings) / len(findings.grounding.claims))


def _citations(case: Case, findings: Findings, system_cites: bool) -> tuple[Score, Score]:
    if not system_cites or not findings.grounding:
        return UNCITED, UNCITED
    supporting: dict[int, set[int]] = {}
    for claim in findings.grounding.claims:
        supporting.setdefault(claim.sentence, set()).update(claim.passages)
    right = [
        [not supporting.get(number, set()).isdisjoint(cited) for cited in sentence.citations]
        for number, sentence in enumerate(read_answer(case.answer or "", case.contexts or ()))
    ]
    citations = [is_right for number in supporting for is_right in right[number]]
    recall = Score(fmean(any(right[number]) for number in supporting))
    return Score(fmean(citations)) if citations else UNCITED, recall
