"""Turning chunk-id labels into evidence, which still means the same after the corpus is chunked another way."""

from collections.abc import Sequence
from dataclasses import replace

from ragvet.cases.case import Case
from ragvet.cases.corpus import Chunk
from ragvet.cases.sentences import split_sentences
from ragvet.cases.words import terms
from ragvet.errors import InputError
from ragvet.judges.points import key_points


def anchor(cases: Sequence[Case], corpus: Sequence[Chunk]) -> tuple[list[Case], list[str]]:
    """The cases, and the ids of those left as they were because a label names no chunk of this corpus."""
    texts = {chunk.id: chunk.text for chunk in corpus}
    anchored, left = [], []
    for case in cases:
        labels = [name for name, grade in case.relevant_ids.items() if grade > 0]
        if labels and not case.evidence and all(texts.get(name) for name in labels):
            evidence = [sentence for name in labels for sentence in _telling_sentences(case, texts[name])]
            case = replace(case, evidence=tuple(dict.fromkeys(evidence)), relevant_ids={})
        elif labels and not case.evidence:
            left.append(case.id)
        anchored.append(case)
    if anchored == list(cases):
        raise InputError(
            "No case has relevant_ids that name chunks of this corpus. Give the corpus that they were made on."
        )
    return anchored, left


def _telling_sentences(case: Case, text: str) -> list[str]:
    """For each key point, the sentence nearest to it and the question. A whole chunk would not fit a smaller one."""
    sentences = {sentence: set(terms(sentence)) for sentence in split_sentences(text)}
    asked, chosen = set(terms(case.question)), []
    for point in key_points(case) or ("",):
        wanted = set(terms(point))
        shared = {sentence: 2 * len(found & wanted) + len(found & asked) for sentence, found in sentences.items()}
        best = max(shared, key=shared.__getitem__, default=None)
        if best and shared[best] and 2 * len(sentences[best] & wanted) >= len(wanted):
            chosen.append(best)
    return chosen or [text]
