"""Holding a case's retrieved passages against its labels: chunk ids, document ids or evidence text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from ragvet.cases.case import Case
from ragvet.cases.sentences import split_sentences
from ragvet.cases.words import squeeze
from ragvet.retrieval.measures import Judgements, Measure, compute
from ragvet.retrieval.trec import mismatch_note
from ragvet.scores import Status

Ranked = list[tuple[float, int]]
"""Each positive label's grade, and the rank at which it was retrieved or 0."""


def rank_labels(case: Case) -> Ranked | None:
    """None if the case has no labels that its passages can be held against."""
    if case.error and case.contexts is None:  # A crash retrieved nothing, and counts as that.
        case = replace(case, contexts=())
    if case.evidence and case.texts is not None:
        passages = list(dict.fromkeys(map(squeeze, case.texts)))
        return [(1.0, evidence_rank(piece, passages)) for piece in dict.fromkeys(case.evidence)]
    if not case.relevant_ids or case.contexts is None:
        return None
    if case.contexts and not any(passage.id or passage.doc_id for passage in case.contexts):
        return None
    labels, by_document = case.relevant_ids, matches_by_document(case)
    ranks: dict[object, int] = {}
    for position, passage in enumerate(case.contexts):
        name = passage.doc_id if by_document and passage.id not in labels else passage.id
        ranks.setdefault(name or passage.doc_id or position, len(ranks) + 1)
    return [(grade, ranks.get(name, 0)) for name, grade in labels.items() if grade > 0]


def matches_by_document(case: Case) -> bool:
    """Whether a passage counts only as part of a labelled document. It may then be the wrong part."""
    labels = {} if case.evidence and case.texts is not None else case.relevant_ids
    return any(passage.doc_id in labels and passage.id not in labels for passage in case.contexts or ())


def evidence_rank(evidence: str, passages: Sequence[str]) -> int:
    """The rank by which all of the evidence has been retrieved, or 0. The passages are squeezed.

    The match is exact, since a stale passage may differ from the evidence by one number.
    """
    if rank := _quote_rank(squeeze(evidence), passages):
        return rank
    ranks = [_quote_rank(squeeze(sentence), passages) for sentence in split_sentences(evidence)]
    return max(ranks) if ranks and all(ranks) else 0


def _quote_rank(quote: str, passages: Sequence[str]) -> int:
    """A quote may run off the end of one passage and go on in another."""
    if not quote:
        return 0
    if whole := next((rank for rank, passage in enumerate(passages, 1) if quote in passage), 0):
        return whole
    reached = last = 0
    while reached < len(quote):
        steps = [(_carried(quote, reached, passage), -rank) for rank, passage in enumerate(passages, 1)]
        length, rank = max(steps, default=(0, 0))
        if not length:
            return 0
        reached, last = reached + length, max(last, -rank)
    return last


_SHORTEST_PIECE = 6


def _carried(quote: str, reached: int, passage: str) -> int:
    """How much further the passage carries the quote, up to its own end or the quote's."""
    rest = quote[reached:]
    # The last piece may follow a title, or the overlap with the passage before.
    if reached and (passage.startswith(rest) or quote[min(reached, len(quote) - 2 * _SHORTEST_PIECE) :] in passage):
        return len(rest)
    start = passage.find(rest[:_SHORTEST_PIECE], max(len(passage) - len(rest), 0))
    while start >= 0 and not rest.startswith(passage[start:]):
        start = passage.find(rest[:_SHORTEST_PIECE], start + 1)
    return len(passage) - start if start >= 0 else 0


def score_retrieval(
    cases: Sequence[Case], ranked: Sequence[Ranked | None], measures: Sequence[Measure]
) -> pl.DataFrame:
    """A row for each case, with each measure and its status. `ranking_note` says why a case has no scores."""
    entries = [(query, grade, rank) for query, labels in enumerate(ranked) for grade, rank in labels or ()]
    query, grade, rank = np.array(entries, np.float64).reshape(-1, 3).T
    values = compute(Judgements(len(ranked), query.astype(np.int64), grade, rank.astype(np.int64)), measures)
    notes = [_lack(case) if labels is None else None for case, labels in zip(cases, ranked, strict=True)]
    scored = pl.col("ranking_note").is_null()
    status = pl.when(scored).then(pl.lit(Status.SCORED.value)).otherwise(pl.lit(Status.NOT_APPLICABLE.value))
    columns = [(pl.when(scored).then(name).alias(name), status.alias(f"{name}_status")) for name in values]
    frame = pl.DataFrame(values).with_columns(ranking_note=pl.Series(notes, dtype=pl.String))
    return frame.select(*chain.from_iterable(columns), "ranking_note")


def _lack(case: Case) -> str:
    if not case.relevant_ids and not case.evidence:
        return "no relevant_ids or evidence"
    return "no context_ids" if case.relevant_ids and case.contexts else "no contexts"


class LabelCheck:
    """Gathers, batch by batch, what suggests that the labels and not the retriever are at fault."""

    def __init__(self) -> None:
        self._empty = self._unusable = 0
        self._matched = False
        self._mismatch: str | None = None

    def add(self, cases: Sequence[Case], ranked: Sequence[Ranked | None]) -> None:
        labelled = [(case, labels) for case, labels in zip(cases, ranked, strict=True) if labels]
        self._empty += sum(not case.contexts for case, _ in labelled)
        self._unusable += sum(
            r is None and bool(c.relevant_ids or c.evidence) for c, r in zip(cases, ranked, strict=True)
        )
        self._matched = self._matched or any(rank for _, labels in labelled for _, rank in labels)
        if (retrieving := [case for case, _ in labelled if case.contexts]) and not self._matched:
            seen = {name for case in cases for passage in case.contexts or () for name in (passage.id, passage.doc_id)}
            case = retrieving[0]
            first = (case.contexts or ())[0]
            if case.evidence and first.text:
                self._mismatch = mismatch_note(case.evidence[0], first.text)
            else:
                self._matched = any(name in seen for case in retrieving for name in case.relevant_ids)
                self._mismatch = mismatch_note(next(iter(case.relevant_ids), ""), first.id or first.doc_id or "")
                if not first.doc_id:
                    self._mismatch += " If the labels name documents, give --corpus with each chunk's doc_id."

    def notes(self) -> list[str]:
        notes = [self._mismatch] if self._mismatch and not self._matched else []
        if self._empty:
            notes.append(f"Labelled cases that retrieved nothing, scored zero: {self._empty:,}.")
        if self._unusable:
            notes.append(
                f"Cases whose labels could not be used: {self._unusable:,}. relevant_ids need the passages' ids or "
                "--corpus, and evidence needs their text."
            )
        return notes
