"""The local judge's coverage finding: which key points the answer gives, and whether it keeps to the question."""

import numpy as np

from ragvet.cases.words import terms
from ragvet.judges.combiner import Signals, chance
from ragvet.judges.findings import Coverage
from ragvet.judges.local import speech, topics
from ragvet.judges.local.clauses import plain
from ragvet.judges.local.evidence import Evidence
from ragvet.judges.local.short_answers import closest, is_short
from ragvet.judges.local.support import check_statements, is_fragment
from ragvet.judges.questions import CoverageQuestion
from ragvet.models.local import LocalModels

_ABSENT = {"covered": 0.0, "contradicted": 0.0}


def find_coverage(asked: CoverageQuestion, models: LocalModels) -> Coverage:
    sentences = [plain(sentence) for sentence in asked.sentences]
    kinds = speech.classify(sentences, asked.question, (), models)
    stating = [sentence for sentence, kind in zip(sentences, kinds, strict=True) if kind != "manners"] or sentences
    if not stating:
        return Coverage(points=(_ABSENT,) * len(asked.points), sentences=(), answer={"relevant": 0.0})
    bare = len(stating) == 1 and is_fragment(stating[0])

    queries = topics.readings(asked.question, asked.history)
    subjects = models.embed([*queries, *asked.points])
    nearness = models.embed(sentences) @ subjects.T
    [answer] = topics.responsiveness(queries, [stating], models)
    answer["cosine"] = round(float(nearness[:, : len(queries)].max()), 3)
    if bare:  # "1901" resembles no question, so it has a more lenient model of its own.
        answer["bare"] = 1.0
    elif asked.points:  # "Scan the code in the app" repeats nothing of its question, but does of the key point.
        name = "source_cosine" if asked.from_passages else "point_cosine"
        answer[name] = round(float(nearness[:, len(queries) :].max()), 3)

    if asked.from_passages:
        points = _parts_answered(asked, stating, models)
    elif is_short(asked.points):
        points = [_short_point(asked.question, asked.points[0], stating, models)]
    else:
        points = _long_points(asked, [f"{asked.question} {stating[0]}"] if bare else stating, models)
    # The sentence nearest to a key point is the one that contradicts it, if any does.
    denials = np.zeros(len(sentences))
    np.maximum.at(denials, nearness[:, len(queries) :].argmax(axis=0), [chance("contradicted", p) for p in points])
    return Coverage(
        points=tuple(points),
        sentences=tuple(
            {"cosine": 1.0 if bare else round(float(near), 3), "denies": round(float(denial), 3)}
            for near, denial in zip(nearness.max(axis=1), denials, strict=True)
        ),
        answer=answer,
    )


def _long_points(asked: CoverageQuestion, answer: list[str], models: LocalModels) -> list[Signals]:
    evidence = Evidence(["\n\n".join(answer)], models)
    if not asked.points or not evidence.lines:
        return [_ABSENT for _ in asked.points]
    nearness = (models.embed(asked.points) @ models.embed(answer).T).max(axis=1)
    return [
        max((check.signals for check in checks), key=lambda s: s["entailment"]) | {"cosine": round(float(near), 3)}
        for checks, near in zip(check_statements(asked.points, asked.question, evidence, models), nearness, strict=True)
    ]


def _short_point(question: str, point: str, answer: list[str], models: LocalModels) -> Signals:
    wording, signals = closest(point, " ".join(answer), question)
    wanted = set(terms(wording))
    holder = max(answer, key=lambda sentence: len(wanted.intersection(terms(sentence))))
    said = answer[0] if holder == answer[0] else f"{answer[0]} {holder}"
    asking = question[-300:].rstrip("?") + "?"
    premise = f"{asking} {said}" if is_fragment(said) else said
    [(entailment, _, contradiction)] = models.infer([(premise, f"{asking} {wording}")]).tolist()
    vectors = models.embed([wording, holder])
    return signals | {
        "implied": round(entailment, 4),
        "denied": round(contradiction, 4),
        "contradicted": max(round(contradiction * (1 - signals["whole"]), 4), signals["renumbered"]),
        "in_question": float(bool(wanted) and wanted <= set(terms(question))),
        "cosine": round(float(vectors[0] @ vectors[1]), 3),
    }


def _parts_answered(asked: CoverageQuestion, answer: list[str], models: LocalModels) -> list[Signals]:
    """A point copied from a passage says more than was asked, so the test is whether its part of the turn is met."""
    parts, said = topics.parts(asked.question), set(terms(" ".join(answer)))
    found = []
    for point in asked.points:
        part = parts[int(models.rank([(part, point) for part in parts]).argmax())] if parts[1:] else parts[0]
        [response] = topics.responsiveness([part], [answer], models)
        others = set(terms(" ".join([asked.question, *(other for other in asked.points if other != point)])))
        own, offered = set(terms(point)) - others, said - others
        found.append(
            {
                "part_rank": response["rank"],
                "drawn_on": round(len(own & offered) / max(min(len(own), len(offered)), 1), 3),
                "only_part": float(len(parts) == 1),
                "contradicted": 0.0,
            }
        )
    return found
