"""What the wording alone says about a statement and its evidence: the errors that NLI models overlook."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from ragvet.cases.words import is_korean, terms, words
from ragvet.judges.combiner import Signals
from ragvet.judges.local.evidence import Evidence
from ragvet.judges.local.quantities import quantities, values_in

NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|none|neither|nor|nobody|nothing|without|unable)\b|n['’]t\b"
    r"|않|없|못[ 하합한했해]|아[니닙닌]|불가|\b안 [되됩돼된하합해한]",
    re.IGNORECASE,
)
_SIGNS = re.compile(r"[$€£₩¥%<>≤≥+?]|(?<!\w)[-−](?=\d)")
_NAME = re.compile(r"(?<=[^\s.:!?\"“*]) +([A-Z][\w-]+)")


def compare(statement: str, question: str, evidence: Evidence, chosen: list[int]) -> Signals:
    """Words that the question brought up are not held against the statement; numbers are."""
    wanted = [term for term in terms(statement) if not term[0].isdigit()]
    distinct = set(wanted)
    premise = evidence.text(chosen)
    in_premise = set(terms(premise))
    asked = set(terms(question))
    new = distinct - evidence.counts.keys() - asked
    own = set(terms(statement)) - asked
    numbers = quantities(statement)
    in_question = values_in(question)
    nearby = values_in(premise)
    nearest = evidence.lines[chosen[0]]
    size = max(len(distinct), 1)
    flipped = bool(_negations(statement)) != bool(_negations(nearest.text))
    said = values_in(statement)
    return {
        "overlap": len(distinct & in_premise) / size,
        "overlap_nearest": len(distinct & nearest.terms) / size,
        "overlap_pairs": _share(set(pairwise(wanted)), set(pairwise(terms(premise)))),
        "recall": len(own & evidence.counts.keys()) / len(own) if own else len(distinct & in_premise) / size,
        "new_words": math.log1p(len(new)),
        "new_names": float(any(new.intersection(terms(name)) for name in _NAME.findall(statement))),
        "new_numbers": float(any(n.isdisjoint(evidence.values | in_question) for n in numbers)),
        "lost_numbers": float(any(n.isdisjoint(said) for n in quantities(nearest.text))),
        "moved_numbers": float(any(n.isdisjoint(nearby) for n in numbers)),
        "length": math.log(size),
        "flipped": float(flipped),
        "reversed": float(flipped and len(distinct & nearest.terms) >= max(0.75 * size, 0.6 * len(nearest.terms))),
        "translated": float(is_korean(statement) != is_korean(premise)),
        **_edits(statement, nearest.text),
    }


def novelty(statements: Sequence[str], question: str, evidence: Evidence) -> float:
    """The share of all the statements' words that neither the evidence nor the question has."""
    said = {term for statement in statements for term in terms(statement) if not term[0].isdigit()}
    return len(said - evidence.counts.keys() - set(terms(question))) / max(len(said), 1)


def new_phrase(statement: str, question: str, evidence: Evidence) -> int:
    """The most words in a row that neither the evidence nor the question has."""
    asked = set(terms(question))
    runs = groupby(
        term not in evidence.counts and term not in asked and not term[0].isdigit() for term in terms(statement)
    )
    return max((len(list(run)) for is_new, run in runs if is_new), default=0)


def _share(wanted: set[tuple[str, str]], found: set[tuple[str, str]]) -> float:
    return len(wanted & found) / max(len(wanted), 1)


def is_quote(statement: str, original: str) -> bool:
    """Whether the statement is the original word for word. A part is not enough: the rest may be its condition."""
    return words(statement) == words(original) and _SIGNS.findall(statement) == _SIGNS.findall(original)


def _negations(text: str) -> int:
    return len(NEGATION.findall(text))


def _edits(statement: str, original: str) -> Signals:
    """How the statement was made from the original, if it was.

    `near_copy`: few words differ. `substituted`: the only change swaps content words for new ones. `altered`: a
    number, a name or a negation has changed.
    """
    ours, theirs = words(statement), words(original)
    edits = SequenceMatcher(None, theirs, ours, autojunk=False).get_opcodes()
    changed = sum(j2 - j1 for kind, _, _, j1, j2 in edits if kind != "equal")
    if changed > min(3, len(ours) / 2):
        return {"near_copy": 0.0, "substituted": 0.0, "altered": 0.0}

    names = {word for name in _NAME.findall(statement) for word in words(name)} - set(theirs)
    old_names = {word for name in _NAME.findall(original) for word in words(name)} - set(ours)
    known = values_in(original)
    new_number = any(number.isdisjoint(known) for number in quantities(statement))
    whole = len(theirs) - (len(ours) - changed) <= 2
    altered = whole and (_negations(statement) + _negations(original)) % 2 == 1
    substituted = False
    for was, now in ((theirs[i1:i2], ours[j1:j2]) for kind, i1, i2, j1, j2 in edits if kind == "replace"):
        put, taken = set(terms(" ".join(now))), set(terms(" ".join(was)))
        substituted |= changed == len(now) == len(was) and bool(put and taken) and not put <= set(terms(original))
        renamed = len(was) == len(now) and names.intersection(now) and old_names.intersection(was)
        renumbered = new_number and quantities(" ".join(now)) and quantities(" ".join(was))
        altered = altered or (len(was) <= 3 and bool(renamed or renumbered))
    return {"near_copy": 1.0, "substituted": float(substituted), "altered": float(altered)}
