"""Writing a first eval set from a corpus. An LLM drafts each case, and code and a second question check it."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ragvet.cases.case import Case, default_id
from ragvet.cases.corpus import Chunk, read_corpus
from ragvet.cases.files import read_text
from ragvet.cases.sentences import sentence_spans
from ragvet.cases.words import is_korean, squeeze, terms
from ragvet.errors import InputError, JudgeFailedError
from ragvet.judges.findings import Draft
from ragvet.judges.inquiry import Ask
from ragvet.judges.points import key_points
from ragvet.judges.questions import DraftQuestion, SourcesQuestion
from ragvet.retrieval.search import Index

_STYLES = ("single",) * 3 + ("multi_passage", "single", "unanswerable", "single", "single", "multi_passage", "single")
_PIECE = 1200
_FEWEST_TERMS = 6
_SAME_QUESTION = 0.8


def read_documents(path: Path) -> list[Chunk]:
    """A corpus file, or the .md and .txt files under a folder, cut between sentences."""
    if not path.is_dir():
        return read_corpus(path)
    chunks = []
    for file in sorted(file for file in path.rglob("*") if file.suffix.lower() in (".md", ".txt") and file.is_file()):
        text, name, start = read_text(file), file.relative_to(path).as_posix(), 0
        spans = sentence_spans(text)
        for span in spans:
            if span.end - start >= _PIECE or span is spans[-1]:
                chunks.append(Chunk(f"{name}#{start}", text[start : span.end].strip(), name))
                start = span.end
    if not chunks:
        raise InputError(f"{path} holds no .md or .txt file with text in it.")
    return chunks


class Writer:
    """`rejected` counts the drafts that were thrown away, by reason."""

    def __init__(self, corpus: Sequence[Chunk], ask: Ask, author: str) -> None:
        self._corpus, self._ask, self._author = corpus, ask, author
        self._index = Index(chunk.text for chunk in corpus)
        self._seeds = [at for at, chunk in enumerate(corpus) if len(terms(chunk.text[:1000])) >= _FEWEST_TERMS]
        if not self._seeds:
            raise InputError("No chunk is long enough to ask a question about.")
        random.Random(0).shuffle(self._seeds)
        self._kept: list[set[str]] = []
        self.rejected: Counter[str] = Counter()

    async def write(self, number: int) -> Case | None:
        """The case for this draft number, if it passes its checks."""
        visit, at = divmod(number, len(self._seeds))
        chunks, style = [self._corpus[self._seeds[at]]], _STYLES[(number + visit) % len(_STYLES)]
        if style == "multi_passage":
            chunks += [self._corpus[n] for n in self._index.search(chunks[0].text, 3) if self._corpus[n] != chunks[0]][
                :1
            ]
            style = style if chunks[1:] else "single"
        try:
            draft = await self._ask(DraftQuestion(style, visit + 1, tuple(chunk.text for chunk in chunks)))
            case = self._case(draft, style, chunks)
            problem = _flaw(draft, style, chunks) or await self._doubt(case, chunks)
        except JudgeFailedError:
            problem = "the judge failed"
        if problem:
            self.rejected[problem] += 1
        return None if problem else case

    def is_new(self, case: Case) -> bool:
        words = set(terms(case.question))
        if any(len(words & other) >= _SAME_QUESTION * len(words | other) for other in self._kept):
            self.rejected["it repeats a question"] += 1
            return False
        self._kept.append(words)
        return True

    def _case(self, draft: Draft, style: str, chunks: list[Chunk]) -> Case:
        answerable = style != "unanswerable"
        return Case(
            id=default_id(draft.question, ()),
            question=draft.question,
            group=chunks[0].id,
            reference=draft.reference if answerable else None,
            evidence=draft.evidence if answerable else (),
            answerable=answerable,
            tags=("model-written", style),
            metadata={"written_by": self._author},
        )

    async def _doubt(self, case: Case, chunks: list[Chunk]) -> str | None:
        if case.answerable:
            found = await self._ask(SourcesQuestion(case.question, (), key_points(case), case.evidence))
            backed = found.sufficient >= 0.5 and all(point.verdict == "supported" for point in found.points)
            return None if backed else "its evidence does not back its reference"
        nearest = dict.fromkeys([*chunks, *(self._corpus[at] for at in self._index.search(case.question, 5))])
        found = await self._ask(SourcesQuestion(case.question, (), (), tuple(chunk.text for chunk in nearest)))
        return "the corpus answers its unanswerable question" if found.sufficient >= 0.5 else None


def _flaw(draft: Draft, style: str, chunks: list[Chunk]) -> str | None:
    if not terms(draft.question):
        return "it has no question"
    if is_korean(draft.question) != is_korean(chunks[0].text):
        return "it is not in the documents' language"
    if style == "unanswerable":
        return None
    quoted = [[bool(squeeze(quote)) and squeeze(quote) in squeeze(c.text) for c in chunks] for quote in draft.evidence]
    if not (draft.reference and quoted and all(map(any, quoted))):
        return "its evidence is not in the passages"
    return None if all(map(any, zip(*quoted, strict=True))) else "it needs only one of its passages"
