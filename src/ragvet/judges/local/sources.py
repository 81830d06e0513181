"""The local judge's sources finding: what the passages hold, judged without the answer."""

from ragvet.cases.words import terms
from ragvet.judges.combiner import Signals
from ragvet.judges.findings import Check, Sources, Statement
from ragvet.judges.local import speech, topics
from ragvet.judges.local.evidence import Evidence
from ragvet.judges.local.short_answers import is_short, match_short
from ragvet.judges.local.support import check_statements
from ragvet.judges.questions import SourcesQuestion
from ragvet.models.local import LocalModels

_CANDIDATE_LINES = 8
# The reranker's log-odds above which a sentence is taken to answer a part of the question.
_ANSWERS = 0.0


def find_sources(asked: SourcesQuestion, models: LocalModels) -> Sources:
    if not asked.points and speech.is_small_talk(asked.question):
        unused = tuple({"useful": 0.0} for _ in asked.passages)
        return Sources(points=(), passages=unused, sufficiency={"sufficient": 1.0}, needs_retrieval=False)

    evidence = Evidence(asked.passages, models)
    texts: list[list[str]] = [[] for _ in asked.passages]
    for line in evidence.lines:
        texts[line.source].append(line.text)
    passages = topics.responsiveness(topics.queries(asked.question, asked.history), texts, models)
    if asked.points:
        points = _locate_points(asked, evidence, models)
    else:
        points = _write_points(asked, evidence, passages, models)
    return Sources(
        points=tuple(points),
        passages=tuple(passages),
        sufficiency=_sufficiency(passages, points if asked.points else []) if evidence.lines else {"sufficient": 0},
        needs_retrieval=True,
    )


def _locate_points(asked: SourcesQuestion, evidence: Evidence, models: LocalModels) -> list[Statement]:
    if is_short(asked.points):
        [point] = asked.points
        held = [(index, match_short(point, passage)) for index, passage in enumerate(asked.passages)]
        checks = [Check(passages=(i,), evidence=point, signals={"supported": s["short"] ** 4}) for i, s in held]
        return [Statement(text=point, checks=tuple(checks))]
    made = check_statements(asked.points, asked.question, evidence, models)
    return [Statement(text=point, checks=tuple(checks)) for point, checks in zip(asked.points, made, strict=True)]


def _write_points(
    asked: SourcesQuestion, evidence: Evidence, passages: list[Signals], models: LocalModels
) -> list[Statement]:
    """For each thing that the turn asks, the sentence that answers it best, if one does."""
    points = {}
    for part in topics.parts(asked.question) if evidence.lines else ():
        wanted = set(terms(part))
        lines = sorted(
            evidence.lines,
            key=lambda line: -passages[line.source]["rank"] - 8 * len(wanted & line.terms) / max(len(wanted), 1),
        )[:_CANDIDATE_LINES]
        ranks = models.rank([(part, line.text) for line in lines])
        if ranks.max() > _ANSWERS:
            best = lines[int(ranks.argmax())]
            check = Check(passages=(best.source,), evidence=best.text, signals={"supported": 1.0})
            points[best.text] = Statement(text=best.text, checks=(check,))
    return list(points.values())


def _sufficiency(passages: list[Signals], points: list[Statement]) -> Signals:
    signals = {name: max(passage[name] for passage in passages) for name in passages[0]}
    if checks := [check.signals for point in points for check in point.checks]:
        # A passage that words a key point differently may be stale, but it was the right one to retrieve.
        signals["point_words"] = max(check.get("overlap_nearest", check.get("supported", 0)) for check in checks)
    return signals
