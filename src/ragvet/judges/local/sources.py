"""The local judge's sources finding: what the passages hold, judged without the answer."""

from ragvet.cases.words import terms
from ragvet.judges.combiner import Signals
from ragvet.judges.findings import Check, Sources, Statement
from ragvet.judges.local import topics
from ragvet.judges.local.evidence import Evidence
from ragvet.judges.local.phrases import is_small_talk
from ragvet.judges.local.short_answers import closest, is_short
from ragvet.judges.local.support import check_statements
from ragvet.judges.questions import SourcesQuestion
from ragvet.models.local import LocalModels

_CANDIDATE_LINES = 8
# The reranker's log-odds above which a sentence is taken to answer a part of the question.
_ANSWERS = 0.0


def find_sources(asked: SourcesQuestion, models: LocalModels) -> Sources:
    if not asked.points and is_small_talk(asked.question):
        unused = tuple({"useful": 0.0} for _ in asked.passages)
        return Sources(
            points=(), points_given=False, passages=unused, sufficiency={"sufficient": 1.0}, needs_retrieval=False
        )

    evidence = Evidence(asked.passages, models)
    texts: list[list[str]] = [[] for _ in asked.passages]
    for line in evidence.lines:
        texts[line.source].append(line.text)
    passages = topics.responsiveness(topics.readings(asked.question, asked.history), texts, models)
    if not evidence.lines:
        points, sufficiency = [Statement(text=point, checks=()) for point in asked.points], {"sufficient": 0.0}
    elif asked.points:
        points = _locate_points(asked, evidence, passages, models)
        # A passage that words a key point differently may be stale, but it was the right one to retrieve.
        shared = [c.signals.get("overlap_nearest", c.signals.get("line_words", 0)) for p in points for c in p.checks]
        sufficiency = _best(passages) | {"point_words": max(shared, default=0)}
    else:
        points, answering = _write_points(asked, evidence, passages, models)
        sufficiency = _best(passages) | _best(answering)
    return Sources(
        points=tuple(points),
        points_given=bool(asked.points),
        passages=tuple(passages),
        sufficiency=sufficiency,
        needs_retrieval=True,
    )


def _best(candidates: list[Signals]) -> Signals:
    return {name: max(signals[name] for signals in candidates) for name in candidates[0]}


def _locate_points(
    asked: SourcesQuestion, evidence: Evidence, passages: list[Signals], models: LocalModels
) -> list[Statement]:
    if is_short(asked.points):
        return [_locate_short(asked, evidence, passages)]
    made = check_statements(asked.points, asked.question, evidence, models)
    return [Statement(text=point, checks=tuple(checks)) for point, checks in zip(asked.points, made, strict=True)]


def _locate_short(asked: SourcesQuestion, evidence: Evidence, passages: list[Signals]) -> Statement:
    """Holding the words of "1998" is not holding the answer, so the passage's bearing on the question counts too."""
    wanted = set(terms(asked.question))
    best: dict[int, Check] = {}
    for line in evidence.lines:
        signals = passages[line.source] | {
            "short": closest(asked.points[0], line.text, asked.question)[1]["short"] ** 2,
            "line_words": round(len(wanted & line.terms) / max(len(wanted), 1), 3),
            "contradicted": 0.0,
        }
        rival = best[line.source].signals if line.source in best else {"short": 0, "line_words": 1}
        if (signals["short"], signals["line_words"]) > (rival["short"], rival["line_words"]):
            best[line.source] = Check(passages=(line.source,), evidence=line.text, signals=signals)
    return Statement(text=asked.points[0], checks=tuple(c for c in best.values() if c.signals["short"] > 0.5))


def _write_points(
    asked: SourcesQuestion, evidence: Evidence, passages: list[Signals], models: LocalModels
) -> tuple[list[Statement], list[Signals]]:
    """For each thing that the turn asks: the sentence that answers it best, if one does, and how well any does."""
    points, answering = {}, []
    for part in topics.parts(asked.question):
        wanted = set(terms(part))
        shared = {line: len(wanted & line.terms) / max(len(wanted), 1) for line in evidence.lines}
        lines = sorted(shared, key=lambda line: -passages[line.source]["rank"] - 8 * shared[line])[:_CANDIDATE_LINES]
        ranks = models.rank([(part, line.text) for line in lines])
        vectors = models.embed([part, *(line.text for line in lines)])
        found = {
            "line_rank": ranks.max(),
            "line_cosine": (vectors[1:] @ vectors[0]).max(),
            "line_words": max(shared.values()),
        }
        answering.append({name: round(float(value), 3) for name, value in found.items()})
        if ranks.max() > _ANSWERS:
            best = lines[int(ranks.argmax())]
            check = Check(passages=(best.source,), evidence=best.text, signals={"supported": 1.0})
            points[best.text] = Statement(text=best.text, checks=(check,))
    return list(points.values()), answering
