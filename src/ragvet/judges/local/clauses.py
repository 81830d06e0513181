"""Cutting a sentence into the clauses that are judged one by one."""

import re
from collections.abc import Iterator

from ragvet.cases.sentences import Span
from ragvet.cases.words import terms
from ragvet.judges.local.phrases import DECLINES, MANNERS, TEXTS, any_of

_PREAMBLE = re.compile(
    r"\W*(?:(?:sure|certainly|of course|okay|hi|hello|thanks?[^,.!]{0,30}(?=[,!])|however|additionally"
    r"|also|therefore|overall|in (?:summary|conclusion|addition)|unfortunately"
    r"|안녕하세요|고객님|(?:I['’]m )?sorry, but|죄송하지만|죄송합니다만)[,! ]+"
    rf"|(?:based on|according to|as (?:stated|mentioned) in) (?:the|these|this) (?:\w+ )?{TEXTS}(?: \w+)?, *"
    r"|(?:step|method|option|passage|part) \d+(?: \(\w+\))?\W*[:.-]\W*|\d+단계[:.]\W*"
    r"|(?:please note|note|it(?: i|['’])s (?:also )?(?:important to note|worth noting))(?: that |: )"
    r"|(?:yes|no|네|아니요), "
    r"|passages? \d(?:,? (?:and )?\d)* (?:also )?(?:states?|mentions?|suggests?|says?|notes?)(?: that)? "
    rf"|(?:passages? \d(?:,? (?:and )?\d)*|the (?:provided |given )?{TEXTS}) (?:also |further |\w+ly )?"
    r"(?:state|mention|suggest|say|note|explain|indicate|add|show|confirm|highlight|clarif(?:y|ie))s? that "
    r"|(?:제공된 |주어진 )?(?:문서|자료)에 (?:따르면|의하면),? *)+",
    re.IGNORECASE,
)
# 지만 is "but", except in 까지만, "only up to".
_CONTRAST = any_of(r",? but\b|[,;] (?:however|although|though)\b,?|(?<=[^까]지만)[, ]|(?<=으나)[, ]|; ")
_CLAUSE = re.compile(
    r"; |, (?:and|but|while|whereas) (?=(?:the|it|its|they|their|he|his|she|her|you|we|there|some|this)\b)"
    r"|(?:(?<=[으이하되]며)|(?<=[^까]지만)|(?<=[하되이있없았었했]고(?=,))),? "
)
_MIN_CLAUSE_TERMS = 4
_NUMBERED_PASSAGE = re.compile(r"\bpassages? \d\d?(?:(?:,|,? and) \d\d?)*\b", re.IGNORECASE)


def split_clauses(sentence: str) -> Iterator[Span]:
    """The parts of a sentence to judge one by one, without any preamble about where the answer came from."""
    preamble = _PREAMBLE.match(sentence)
    start = preamble.end() if preamble and terms(sentence[preamble.end() :]) else 0
    # What follows "I don't know, but" is a claim however short it is.
    partial_refusal = bool(DECLINES.search(sentence) or MANNERS.search(sentence))
    for cut in (_CONTRAST if partial_refusal else _CLAUSE).finditer(sentence, start):
        shorter = min(len(terms(sentence[start : cut.start()])), len(terms(sentence[cut.end() :])))
        if shorter >= (1 if partial_refusal else _MIN_CLAUSE_TERMS):
            yield Span(start, cut.start())
            start = cut.end()
    yield Span(start, len(sentence))


def plain(text: str) -> str:
    """Text as a model should read it: no emphasis marks, no gaps where citations stood, and no passages' numbers."""
    text = _NUMBERED_PASSAGE.sub("the passage", text)
    return re.sub(r" (?=[.,;](?: |$))|, I['’]m afraid", "", " ".join(text.replace("**", "").split()))
