"""References of a few words, such as a name or a date. On these, matching words beats inference."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from ragvet.cases.words import squeeze, terms, words
from ragvet.judges.combiner import Signals
from ragvet.judges.local.quantities import quantities, values_in
from ragvet.judges.local.support import is_fragment

_OR = re.compile(r"(?<!\d)/|/(?!\d)|\|")


def is_short(points: Sequence[str]) -> bool:
    return len(points) == 1 and is_fragment(min(alternatives(points[0]), key=len))


def alternatives(point: str) -> list[str]:
    """The accepted wordings in "Röntgen/Roentgen". The slash in a sentence, a date or a fraction is not an "or"."""
    parts = [part.strip() for part in _OR.split(point) if words(part)]
    is_list = len(parts) > 1 and len(point.split()) <= 6 * len(parts) and not point.endswith(".")
    return parts if is_list else [point]


def closest(point: str, text: str, question: str) -> tuple[str, Signals]:
    """The wording of the point that the text comes nearest to, and how near."""
    found, values, squeezed = set(terms(text)), values_in(text), squeeze(text)
    offered = {min(number) for number in quantities(text)} - values_in(f"{question} {point}")
    spaced = f" {' '.join(words(text))} "

    def measure(wording: str) -> Signals:
        numbers = quantities(wording)
        wanted = [term for term in terms(wording) if not quantities(term)]
        hits = [_spelled_in(term, found) for term in wanted] + [not n.isdisjoint(values) for n in numbers]
        quoted = f" {' '.join(words(wording))} " in spaced
        quoted = quoted or (len(wanted) > 1 and not numbers and squeeze(wording) in squeezed)
        return {
            "short": 1.0 if quoted else round(sum(hits) / max(len(hits), 1), 3),
            "quoted": float(quoted),
            "whole": float(quoted or (bool(hits) and all(hits))),
            # A date given without its day is only vague. One with another year in the year's place is wrong.
            "renumbered": float(
                any(n.isdisjoint(values) and any(0.5 <= min(n) / (o or 1) <= 2 for o in offered) for n in numbers)
            ),
        }

    return max(((w, measure(w)) for w in alternatives(point)), key=lambda pair: (pair[1]["short"], pair[1]["quoted"]))


def _spelled_in(term: str, found: set[str]) -> bool:
    if term in found or len(term) < 5:
        return term in found
    return any(other[0] == term[0] and SequenceMatcher(None, term, other).ratio() > 0.82 for other in found)
