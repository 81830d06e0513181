"""Telling a question that is asked again from a new one, cheaply enough for every interaction and with no model.

Each question leaves 128 bits, one set for each of its content words. Two questions that share half of theirs are one.
"""

import re
import zlib

import polars as pl

from ragvet.cases.words import terms

_MOST_TERMS = 24
_CORRECTS = re.compile(
    r"\b(?:i meant|not what i (?:asked|meant|wanted)|that'?s (?:wrong|not (?:it|right))|didn'?t answer|try again)\b"
    r"|^no[,.!]? (?!thank)|그게 아니|그거 말고|그것 말고|내 말은|제 말은|다시 (?:답|설명|알려|말해)|^아니[,. ]",
    re.IGNORECASE,
)


def word_bits(question: str) -> tuple[int, int]:
    """Two halves that each fit a signed column. The lowest bit says that the question corrects the last answer."""
    start = question[:500]
    bits = int(bool(_CORRECTS.search(start)))
    for term in terms(start)[:_MOST_TERMS] or [start]:
        bits |= 2 << zlib.crc32(term.encode()) % 125
    return bits % 2**63, bits >> 63


def is_rephrased_next() -> pl.Expr:
    """Whether the next row's question asks this row's again."""
    halves = pl.col("words_low"), pl.col("words_high")
    shared = pl.sum_horizontal((half & half.shift(-1)).bitwise_count_ones() for half in halves)
    size = pl.sum_horizontal(half.bitwise_count_ones() for half in halves)
    return (4 * shared >= size + size.shift(-1)) | (halves[0].shift(-1) % 2 == 1)
