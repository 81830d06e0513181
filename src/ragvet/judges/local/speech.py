"""Telling what a sentence does: states facts, declines to answer, refers the user elsewhere, or is only manners."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ragvet.cases.sentences import Span
from ragvet.cases.words import terms
from ragvet.judges.local.comparison import NEGATION
from ragvet.judges.local.quantities import quantities, values_in
from ragvet.models.local import LocalModels

KINDS = ("claim", "declines", "manners", "referral")
MODEL_FILE = Path(__file__).with_name("speech.json")
MODEL = json.loads(MODEL_FILE.read_text())
_LAYERS = [(np.array(layer["weights"]), np.array(layer["bias"])) for layer in MODEL]


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_TEXTS = (
    r"(?:passages?|documents?|documentation|docs|contexts?|sources?|texts?|materials?|articles?|excerpts?"
    r"|information|data|search results|knowledge base|handbook)"
)
_NOT = r"(?:\bnot|n['’]t|cannot|\bunable|\bnever)"
_KOREAN_TEXTS = r"(?:정보|내용|자료|문서|근거|언급|답변?|설명|기록|문맥|본문|지문|안내|데이터|검색 결과)"
_DECLINES = _any(
    rf"\b(?:I|I['’]m)\b[^.,;]{{0,25}}{_NOT}\b[^.,;]{{0,25}}\b(?:know|sure|certain|aware|find|locate|see|answer"
    r"|tell|say|help|assist|provide|give|determine|confirm|verify|have|access|comment|speak|offer|share)\b",
    rf"\bwe\b[^.,;]{{0,15}}{_NOT} (?:to |able to )?(?:know|answer|determine|(?:have|find) [^.,;]{{0,20}}"
    r"(?:information|answer|details|data))",
    r"\bI(?: have|['’]ve got| found| see| lack)(?: no| nothing| insufficient|(?<=lack))\b|\bno idea\b",
    rf"\b{_TEXTS}\b[^.,;]{{0,40}}(?:{_NOT} (?:\w+ly |seem to |appear to )?(?:contain|mention|provide|specify|say"
    r"|state|include|cover|address|discuss|answer|give|offer|indicate|explain|list|describe|detail|tell)"
    r"|\b(?:is|are) (?:silent|insufficient)|\b(?:says?|contains?|has|have) nothing|\blacks?\b)",
    rf"{_NOT} (?:\w+ly |be )?(?:mentioned|specified|provided|stated|covered|addressed|found|available|included"
    rf"|given|listed|discussed|described|in)\b[^.,;]{{0,30}}\b{_TEXTS}",
    r"\b(?:no|not enough|n['’]t enough|insufficient|n['’]t any) (?:\w+ )?(?:information|mention|answer|details)\b",
    rf"\b(?:nothing|none) (?:in|of) [^.,;]{{0,25}}{_TEXTS}",
    rf"(?:{_NOT}(?: possible| able)?|impossible) (?:to |be )?(?:answer|determine)(?:e?d)?\b|\bunanswerable\b",
    r"\b(?:outside|beyond) (?:of )?(?:my|the scope|what I)\b",
    rf"{_KOREAN_TEXTS}[^.,]{{0,25}}(?:찾[을지][^.,]{{0,8}}(?:없|못)|(?:나와|포함되어|명시되어|언급되어|기재되어|담겨"
    r"|가지고|갖고) ?있지 않|(?:확인|언급|명시|제공|검색|포함)되지 않|나오지 않|다루(?:고 있)?지 않|보이지 않)",
    rf"{_KOREAN_TEXTS}(?:[이가은는도]|에는?|에서는?)? (?:[^ .,]+ )?(?:없(?:습니다|어요|네요|다|어서?|으므로|기)|부족)",
    r"(?:답변?|대답|안내|말씀|도움|도와|알려|확답)[^.,]{0,8}"
    r"(?:드리|드릴|하기|할|이|은)[^.,]{0,6}(?:어렵|어려|없|못|힘[들듭]|곤란)",
    r"모르겠|모릅니다|몰라요|알지 못",
    r"(?:알|확인할|판단할|파악할) 수[가는]? 없|(?:확인|파악|판단)(?:이|하기|하기가) 어[렵려]",
)
_MANNERS = _any(
    r"^(?:hi|hello|hey|dear|good (?:morning|afternoon|evening|luck|question)|great question|sure|certainly"
    r"|of course|absolutely|okay|ok|no problem|my pleasure|enjoy|goodbye|bye|best regards|regards|cheers"
    r"|got it|great|perfect|cool|nice)\b(?: \w+){0,2}\W*$",
    r"^\W*(?:\w+[,!] )?(?:thanks|thank you|(?:I(?: a|['’])m |we(?: a|['’])re )?(?:\w+ )?sorry|(?:I|we) apologi[sz]e"
    r"|(?:my |our )?apologies)\b[^,;:\d]*$",
    r"\b(?:happy|glad|here|pleased) (?:to|I could) (?:help|assist)|"
    r"\bI can (?:\w+ )?help\b|\bhope (?:this|that|it|you)\b",
    r"\b(?:let (?:me|us) know|feel free to (?:ask|reach|contact)|don['’]t hesitate|do not hesitate|anything else)\b",
    r"\byou(?: a|['’])re (?:very |most )?welcome\W*$|\bhave a (?:\w+ )day\b|\bthat['’]?s? (?:is )?an? \w+ question\b",
    r"\bif you have any (?:\w+ )?questions\b|^I understand (?:your|how|that you)\b",
    r"^(?:안녕|반갑|반가|감사|고맙|고마|죄송|미안|네|예|알겠|천만|물론|수고)[^ ]*(?: [^ ]+)?\W*$",
    r"(?:(?:감사|죄송)(?:합니다|드립니다|해요)|고맙습니다)\W*$|도움이 [되됐]|좋은 (?:하루|질문)|양해 (?:부탁|바랍)",
    r"(?:궁금|문의|질문|필요)[^.]{0,20}(?:있으시?면|하시면)[^.\d]{0,25}(?:주세요|주십시오|바랍니다|하세요)",
    r"^[^\d]{0,30}(?:안내해?|도와|설명해?|알려) ?드리겠습니다\W*$",
)
# Whom a sentence is about tells "I can't see the fee" and "the manual omits the fee" from "we can't waive the fee".
_SPEAKER = _any(r"\b(?:I|me|my|assistant|chatbot)\b|\b(?:제가?|제게|저[는도로]\w*|저(?:에게|한테)\w*|나도|챗봇\w*)\b")
_READING = _any(
    rf"\b(?:{_TEXTS}|manual|guide|notes|report|FAQ|brochure|(?:data)?sheet|extracts?|snippets?|search|retrieved)\b",
    rf"{_KOREAN_TEXTS}|매뉴얼|약관|규정집|도움말|발췌|검색|지식|\b글",
)
_PREAMBLE = re.compile(
    r"\W*(?:(?:sure|certainly|of course|okay|hi|hello|thanks?[^,.!]{0,30}(?=[,!])|however|additionally"
    r"|also|therefore|overall|in (?:summary|conclusion|addition)|unfortunately"
    r"|안녕하세요|고객님|(?:I['’]m )?sorry, but|죄송하지만|죄송합니다만)[,! ]+"
    rf"|(?:based on|according to|as (?:stated|mentioned) in) (?:the|these|this) (?:\w+ )?{_TEXTS}(?: \w+)?, *"
    r"|(?:step|method|option|passage|part) \d+(?: \(\w+\))?\W*[:.-]\W*|\d+단계[:.]\W*"
    r"|(?:please note|note|it(?: i|['’])s (?:also )?(?:important to note|worth noting))(?: that |: )"
    r"|(?:yes|no|네|아니요), "
    r"|passages? \d(?:,? (?:and )?\d)* (?:also )?(?:states?|mentions?|suggests?|says?|notes?)(?: that)? "
    rf"|(?:passages? \d(?:,? (?:and )?\d)*|the (?:provided |given )?{_TEXTS}) (?:also |further |\w+ly )?"
    r"(?:state|mention|suggest|say|note|explain|indicate|add|show|confirm|highlight|clarif(?:y|ie))s? that "
    r"|(?:제공된 |주어진 )?(?:문서|자료)에 (?:따르면|의하면),? *)+",
    re.IGNORECASE,
)
# Questions, lead-ins, headings, and remarks on where the answer came from.
_NO_STATEMENT = _any(
    r"[:?？]\W*$|^here(?:['’]s| is| are)\b[^:]*$|다음과 같습니다\W*$|^\W*word count\b",
    rf"\b(?:can be found in|(?:is|are) based on|refer to) (?:the )?(?:\w+ )?{_TEXTS}\b[^,]{{0,25}}$",
)
# 지만 is "but", except in 까지만, "only up to".
_CONTRAST = _any(r",? but\b|[,;] (?:however|although|though)\b,?|(?<=[^까]지만)[, ]|(?<=으나)[, ]|; ")
_CLAUSE = re.compile(
    r"; |, (?:and|but|while|whereas) (?=(?:the|it|its|they|their|he|his|she|her|you|we|there|some|this)\b)"
    r"|(?:(?<=[으이하되]며)|(?<=[^까]지만)|(?<=[하되이있없았었했]고(?=,))),? "
)
_MIN_CLAUSE_TERMS = 4
_NUMBERED_PASSAGE = re.compile(r"\bpassages? \d\d?(?:(?:,|,? and) \d\d?)*\b", re.IGNORECASE)
_SMALL_TALK = re.compile(
    r"(?:\W*(?:hi|hello|hey|there|thanks?|thank you|thx|ty|ok(?:ay)?|great|perfect|cool|nice|awesome|got it|bye"
    r"|goodbye|cheers|good (?:morning|afternoon|evening|night)|(?:so|very) much|a lot|again|for (?:your|the) help"
    r"|that(?:['’]s| is| was) (?:all|(?:very |really )?helpful)|that help(?:s|ed)|how are you|have a \w+ day|see you"
    r"|안녕\w*|감사\w*|고[맙마]\w*|반[갑가]\w*"
    r"|알겠\w*|수고\w*|네|넵|정말|좋아요|도움이 [되됐]\w*|좋은 하루 \w+)\b)+\W*",
    re.IGNORECASE,
)


def is_small_talk(turn: str) -> bool:
    return len(turn) < 100 and bool(_SMALL_TALK.fullmatch(turn.strip()))


def is_bare_verdict(clause: str) -> bool:
    return clause.strip(".! ").casefold() in ("yes", "no", "네", "예", "아니요", "아니오")


def is_plain_refusal(clause: str) -> bool:
    return bool(_DECLINES.search(clause))


def features(clauses: Sequence[str], models: LocalModels) -> NDArray[np.float64]:
    """Each clause's embedding, and what the patterns above make of it."""
    patterns = (_DECLINES, _MANNERS, _SPEAKER, _READING, NEGATION)
    cues = [[bool(pattern.search(clause)) for pattern in patterns] for clause in clauses]
    return np.column_stack([models.embed(clauses), 0.3 * np.array(cues, np.float64)])


def classify(clauses: Sequence[str], question: str, known: Container[str], models: LocalModels) -> list[str]:
    """Each clause's kind. Patterns alone miss half of all wordings, so they only inform a small network.

    `known` are the words of the passages. A clause made of them is about the subject, whatever it sounds like.
    """
    if not clauses:
        return []
    (inner, inner_bias), (outer, outer_bias) = _LAYERS
    odds = np.maximum(features(clauses, models) @ inner + inner_bias, 0) @ outer + outer_bias
    asked = values_in(question)
    factual = [_is_factual(clause, known, asked) for clause in clauses]
    kinds = list(map(_kind, clauses, odds, factual))
    if "declines" in kinds:  # Beside a refusal, a sentence is far likelier to be pointing elsewhere.
        odds[:, KINDS.index("referral")] += 2.5
        revised = map(_kind, clauses, odds, factual)
        kinds = [old if old == "declines" else new for old, new in zip(kinds, revised, strict=True)]
    return kinds


def _is_factual(clause: str, known: Container[str], asked: set[float]) -> bool:
    """Whether it is made of the passages' words, or brings a number of its own."""
    said = set(terms(clause))
    familiar = len(said) >= 3 and sum(term in known for term in said) >= 0.6 * len(said)
    return familiar or any(number.isdisjoint(asked) for number in quantities(clause))


def _kind(clause: str, odds: NDArray[np.float64], factual: bool) -> str:
    claim, declining, manners, referral = odds
    if _DECLINES.search(clause) and declining + 1 > claim:
        return "declines"
    if _NO_STATEMENT.search(clause):
        return "manners"
    if factual:
        return "claim"
    if _MANNERS.search(clause):
        return "manners" if max(declining, manners, referral) > claim else "claim"
    # Skipping a claim would hide an invention, so manners must win clearly.
    return KINDS[int(np.argmax([claim, declining + 0.5, manners - 0.5, referral]))]


def clauses(sentence: str) -> Iterator[Span]:
    """The parts of a sentence to judge one by one, without any preamble about where the answer came from."""
    preamble = _PREAMBLE.match(sentence)
    start = preamble.end() if preamble and terms(sentence[preamble.end() :]) else 0
    # What follows "I don't know, but" is a claim however short it is.
    partial_refusal = bool(_DECLINES.search(sentence) or _MANNERS.search(sentence))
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
