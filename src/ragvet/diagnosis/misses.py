"""Tracing a retrieval miss to its cause, by looking in the corpus for what should have come back."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ragvet.cases.case import Case, Passage
from ragvet.cases.corpus import Chunk
from ragvet.cases.words import squeeze
from ragvet.errors import JudgeFailedError
from ragvet.judges.combiner import chance
from ragvet.judges.findings import Sources
from ragvet.judges.inquiry import Ask
from ragvet.judges.points import key_points
from ragvet.judges.questions import SourcesQuestion
from ragvet.retrieval.labels import evidence_rank, matches_by_document

Search = Callable[[str, int], list[int]]
Retriever = Callable[[str], Awaitable[Sequence[Passage]]]
Place = tuple[int, ...]
"""The positions of the chunks that hold something: one if it is whole, more if it is cut, none if it is absent."""

_ENDS_SENTENCE = re.compile(r"[.!?。:다요][\"'”’)\]\s]*$")
_SHOWN = 160


@dataclass(frozen=True)
class Trace:
    detail: str
    evidence: str
    chunk: str | None = None


@dataclass(frozen=True)
class Tracer:
    """`ask` is None when there is no judge. Without the user's `retriever`, BM25 stands in for it."""

    chunks: Sequence[Chunk]
    search: Search
    ask: Ask | None
    retriever: Retriever | None

    async def trace(self, case: Case, sources: Sources | None) -> Trace:
        try:
            places = await self._locate(case, sources)
        except JudgeFailedError as error:
            return Trace("unknown", f"The judge could not read the corpus: {error}")
        if places is None:
            return Trace("unknown", "Nothing says what should have been retrieved. Add evidence or a reference.")
        whole = [place[0] for place in places if len(place) == 1]
        if unreturned := [at for at in whole if not _among(self.chunks[at], case.contexts or ())]:
            return await self._why_not_returned(case, unreturned)
        if cut := next((place for place in places if len(place) > 1), None):
            left, right = self.chunks[cut[0]], self.chunks[cut[1]]
            boundary = f"…{left.text[-_SHOWN // 2 :]} | {right.text[: _SHOWN // 2]}…"
            return Trace("chunking", f"Cut between {left.id} and {right.id}: {boundary}", left.id)
        if whole:
            return Trace("unknown", "The chunk that holds it was retrieved after all. Add evidence to settle it.")
        nearest = [self.chunks[at] for at in self.search(" ".join((case.question, *key_points(case))), 1)]
        return Trace("not_indexed", "No chunk holds it." + "".join(f" The nearest is {_quote(c)}" for c in nearest))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Chunk ids, and each document's id at its first chunk."""
        found = {chunk.doc_id: at for at, chunk in reversed(list(enumerate(self.chunks))) if chunk.doc_id}
        return found | {chunk.id: at for at, chunk in enumerate(self.chunks)}

    async def _locate(self, case: Case, sources: Sources | None) -> list[Place] | None:
        if case.evidence and case.texts is not None:
            retrieved = [squeeze(text) for text in case.texts]
            return [self._place_of(piece) for piece in case.evidence if not evidence_rank(piece, retrieved)]
        labels = [name for name, grade in case.relevant_ids.items() if grade > 0]
        names = {name for passage in case.contexts or () for name in (passage.id, passage.doc_id) if name}
        # Ids say nothing about a corpus that does not use them.
        if labels and not self.positions.keys().isdisjoint([*labels, *names]):
            labelled = sorted(self.positions[name] for name in labels if name in self.positions)
            cuts = [(at, at + 1) for at in labelled if at + 1 in labelled and self._cut_after(at)]
            absent = [(self.positions[name],) for name in labels if name in self.positions and name not in names]
            if cuts or absent or not matches_by_document(case):
                return [*(cuts or absent)]
        return await self._judge_places(case, sources, self.ask) if self.ask else None

    def _place_of(self, evidence: str) -> Place:
        candidates = self.search(evidence, 20)
        for before, after in ((0, 0), (0, 1), (1, 0), (1, 1), (3, 3)):
            for at in candidates:
                place = self._around(at, before, after)
                if evidence_rank(evidence, [squeeze(self.chunks[position].text) for position in place]):
                    return place if len(place) <= 3 else place[min(place.index(at), len(place) - 2) :]
        return ()

    async def _judge_places(self, case: Case, sources: Sources | None, ask: Ask) -> list[Place] | None:
        points = key_points(case)
        if sources and points:
            points = tuple(point.text for point in sources.points if point.verdict != "supported") or points
        candidates = self.search(" ".join((case.question, *points)), 3)
        candidates += [at for at in self.search(" ".join(points), 2) if at not in candidates]
        seams = [self._around(at, *sides) for at in candidates[:2] for sides in ((1, 0), (0, 1))]
        seams = [seam for seam in dict.fromkeys(seams) if len(seam) == 2 and self._cut_after(seam[0])]
        for places in ([(at,) for at in candidates], seams):
            texts = tuple(" ".join(self.chunks[at].text for at in place) for place in places)
            found = await ask(SourcesQuestion(case.question, case.history, points, texts)) if places else None
            holders = [
                self._widened(places[index], check.evidence)
                for point in (found.points if found else ())
                for check in point.checks
                for index in check.passages
                if found and min(chance("supported", check.signals), chance("useful", found.passages[index])) >= 0.5
            ]
            if holders:
                return [place for place in holders if len(place) > 1] or holders
        return [] if points else None

    def _widened(self, place: Place, quote: str) -> Place:
        """A chunk whose telling sentence runs into a cut, or across it, is not enough alone."""
        if len(place) > 1 or not (said := squeeze(quote)):
            return place
        [at] = place
        text = squeeze(self.chunks[at].text)
        for first, touches in ((at - 1, text.startswith(said)), (at, text.endswith(said))):
            if first >= 0 and self._cut_after(first):
                joined = squeeze(f"{self.chunks[first].text} {self.chunks[first + 1].text}")
                if touches or (said in joined and said not in text):
                    return first, first + 1
        return place

    async def _why_not_returned(self, case: Case, holders: list[int]) -> Trace:
        first = self.chunks[holders[0]]
        tested = ""
        if case.rewritten_query and squeeze(case.rewritten_query) != squeeze(case.question):
            if self.retriever:
                method, returned = "your retriever", await self.retriever(case.question)
                found = [at for at in holders if _among(self.chunks[at], returned)]
            else:
                method, depth = "BM25", max(len(case.contexts or ()), 3)
                as_asked, as_rewritten = self.search(case.question, depth), self.search(case.rewritten_query, depth)
                found = [at for at in holders if at in as_asked and at not in as_rewritten]
            if found:
                chunk = self.chunks[found[0]]
                said = f"With {method}, the question finds it and '{case.rewritten_query[:_SHOWN]}' does not."
                return Trace("query_rewrite", f"{said} {_quote(chunk)}", chunk.id)
            tested = f" The rewrite is not to blame, tested with {method}."
        return Trace("ranking", f"Indexed and not returned: {_quote(first)}{tested}", first.id)

    def _around(self, at: int, before: int, after: int) -> Place:
        nearby = range(max(at - before, 0), min(at + after + 1, len(self.chunks)))
        return tuple(position for position in nearby if self.chunks[position].doc_id == self.chunks[at].doc_id)

    def _cut_after(self, at: int) -> bool:
        """Whether the chunk stops mid-sentence, and its document goes on."""
        return len(self._around(at, 0, 1)) == 2 and not _ENDS_SENTENCE.search(self.chunks[at].text[-20:])


def _among(chunk: Chunk, passages: Sequence[Passage]) -> bool:
    """A retriever may return a chunk's id, or its text, or its id as if that were text."""
    text = squeeze(chunk.text)
    return any(chunk.id in (passage.id, passage.text) or text in squeeze(passage.text or "") for passage in passages)


def _quote(chunk: Chunk) -> str:
    return f"{chunk.id}: {chunk.text[:_SHOWN]}{'…' * (len(chunk.text) > _SHOWN)}"
