"""Cutting text into sentences that keep their place in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import sentencex

# Longer runs of text are cut at a space, so that every piece fits a model's window.
MAX_SENTENCE = 600

# A line, with the lines that continue it: hard-wrapped prose goes on in lower case.
_LINE = re.compile(r"[^\r\n]+(?:(?<![.!?:])\r?\n(?=[a-z]{2}|a )[^\r\n]+)*")
_MARKER = re.compile(r"\s*(?:(?:[-*+>–]|#{1,6}|\(?\d{1,2}[.)]|[a-z][.)])\s+|[•·▪●○※①-⑳]\s*)*")
_INLINE_MARKER = re.compile(r"(?:^|(?<=[.:;!?]))\s*(?<!\S)(\d{1,2})[.)] (?=\S)")
# No sentence ends within a quotation, so the marks in 27" and '23 must not open one.
_QUOTATION_OR_STRAY = re.compile(r"""((?<!\w)["“][^"“”]*["”])|(?<=\d)["”]|(?<!\w)['‘’](?=\d\d[\s.,년s])""")
_KOREAN_END = re.compile(r"(?<=[가-힣][다요]\.) +")
_WORD = re.compile(r"[^\W_]")


class Span(NamedTuple):
    start: int
    end: int


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence is. List markers and bare punctuation are left out; no other text is."""
    spans = []
    for line in _LINE.finditer(text):
        for span in (span for item in _list_items(text, line.start(), line.end()) for span in _split_line(text, *item)):
            piece = text[span.start : span.end]
            if _WORD.search(piece):
                spans.append(Span(span.end - len(piece.lstrip()), span.start + len(piece.rstrip())))
    return spans


def split_sentences(text: str) -> list[str]:
    return [" ".join(text[start:end].split()) for start, end in sentence_spans(text)]


def _list_items(text: str, start: int, end: int) -> Iterator[Span]:
    """A line without its marker. "Do this: 1. Open it. 2. Save." is three items, as its numbers run in sequence."""
    found = list(_INLINE_MARKER.finditer(text[start:end]))
    numbers = {int(marker[1]) for marker in found}
    cuts = [start + marker.start() for marker in found if numbers & {int(marker[1]) - 1, int(marker[1]) + 1}]
    for left, right in zip([start, *cuts], [*cuts, end], strict=True):
        marker = _MARKER.match(text, left, right)
        yield Span(marker.end() if marker else left, right)


def _split_line(text: str, start: int, end: int) -> Iterator[Span]:
    line = text[start:end].replace("\r", " ").replace("\n", " ")
    line = _QUOTATION_OR_STRAY.sub(lambda found: found[1] or "x", line)
    # The English rules also end Korean sentences, and know the abbreviations that Korean text borrows.
    starts = {found["start_index"] for found in sentencex.get_sentence_boundaries("en", line)[1:]}
    cuts = [start + at for at in sorted(starts.union(found.end() for found in _KOREAN_END.finditer(line)))]
    for left, right in zip([start, *cuts], [*cuts, end], strict=True):
        while right - left > MAX_SENTENCE:
            window = (left + MAX_SENTENCE // 2, left + MAX_SENTENCE)
            cut = max(text.rfind(mark, *window) for mark in (". ", "; ", ", ")) + 1
            cut = cut or text.rfind(" ", *window) + 1 or window[1]
            yield Span(left, cut)
            left = cut
        yield Span(left, right)
