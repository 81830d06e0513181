"""How well a text responds to the user's turn."""

import re
from collections.abc import Sequence

import numpy as np

from ragvet.cases.case import Turn
from ragvet.cases.words import terms
from ragvet.judges.combiner import Signals
from ragvet.models.local import LocalModels

# About 250 tokens of English, and within the models' 512 for Korean. Longer texts are read in windows.
WINDOW = 900
_MAX_QUERY = 400
_PART = re.compile(
    r"(?<=[?？])\s+|,? and (?=(?:how|what|when|where|wh[oy]|which|can|do|does|is|are)\b)"
    r"|(?:(?<=이고)|(?<=이며)|(?<=[하되리있]고)|(?<=[가-힣]고(?=,))),? (?=.*(?:얼마|언제|어디|어떻|무엇|누구|몇|뭐))"
)


def readings(question: str, history: Sequence[Turn]) -> list[str]:
    """Each thing that the turn asks and the turn after the user's previous one, which may hold its subject."""
    earlier = [turn.content for turn in history if turn.role == "user"]
    return [*parts(question), *(f"{turn} {question}"[-_MAX_QUERY:] for turn in earlier[-1:])]


def parts(question: str) -> list[str]:
    """The separate things that a turn asks."""
    found = [part for part in _PART.split(question[-_MAX_QUERY:]) if terms(part)]
    return found if 1 < len(found) <= 4 else [question[-_MAX_QUERY:]]


def windows(sentences: Sequence[str]) -> list[str]:
    found: list[str] = []
    for sentence in sentences:
        if found and len(found[-1]) + len(sentence) < WINDOW:
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found or [""]


def responsiveness(asked: Sequence[str], texts: Sequence[Sequence[str]], models: LocalModels) -> list[Signals]:
    """For each text, given as sentences: how well its best window answers the best reading of the turn."""
    if not texts:
        return []
    cut = [windows(sentences) for sentences in texts]
    ranks = models.rank([(query, window) for text in cut for window in text for query in asked])
    ends = np.cumsum([len(text) * len(asked) for text in cut])
    wanted = [set(terms(query)) for query in asked]
    signals = []
    for text, scores in zip(cut, np.split(ranks, ends[:-1]), strict=True):
        found = set(terms(" ".join(text)))
        shared = max(len(words & found) / max(len(words), 1) for words in wanted)
        signals.append({"rank": round(float(scores.max()), 3), "question_words": round(shared, 3)})
    return signals
