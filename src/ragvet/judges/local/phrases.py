"""The set phrases of refusals, manners and small talk, in English and Korean."""

import re


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


TEXTS = (
    r"(?:passages?|documents?|documentation|docs|contexts?|sources?|texts?|materials?|articles?|excerpts?"
    r"|information|data|search results|knowledge base|handbook)"
)
_NOT = r"(?:\bnot|n['’]t|cannot|\bunable|\bnever)"
_KOREAN_TEXTS = r"(?:정보|내용|자료|문서|근거|언급|답변?|설명|기록|문맥|본문|지문|안내|데이터|검색 결과)"
DECLINES = any_of(
    rf"\b(?:I|I['’]m)\b[^.,;]{{0,25}}{_NOT}\b[^.,;]{{0,25}}\b(?:know|sure|certain|aware|find|locate|see|answer"
    r"|tell|say|help|assist|provide|give|determine|confirm|verify|have|access|comment|speak|offer|share)\b",
    rf"\bwe\b[^.,;]{{0,15}}{_NOT} (?:to |able to )?(?:know|answer|determine|(?:have|find) [^.,;]{{0,20}}"
    r"(?:information|answer|details|data))",
    r"\bI(?: have|['’]ve got| found| see| lack)(?: no| nothing| insufficient|(?<=lack))\b|\bno idea\b",
    rf"\b{TEXTS}\b[^.,;]{{0,40}}(?:{_NOT} (?:\w+ly |seem to |appear to )?(?:contain|mention|provide|specify|say"
    r"|state|include|cover|address|discuss|answer|give|offer|indicate|explain|list|describe|detail|tell)"
    r"|\b(?:is|are) (?:silent|insufficient)|\b(?:says?|contains?|has|have) nothing|\blacks?\b)",
    rf"{_NOT} (?:\w+ly |be )?(?:mentioned|specified|provided|stated|covered|addressed|found|available|included"
    rf"|given|listed|discussed|described|in)\b[^.,;]{{0,30}}\b{TEXTS}",
    r"\b(?:no|not enough|n['’]t enough|insufficient|n['’]t any) (?:\w+ )?(?:information|mention|answer|details)\b",
    rf"\b(?:nothing|none) (?:in|of) [^.,;]{{0,25}}{TEXTS}",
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
MANNERS = any_of(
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
SPEAKER = any_of(r"\b(?:I|me|my|assistant|chatbot)\b|\b(?:제가?|제게|저[는도로]\w*|저(?:에게|한테)\w*|나도|챗봇\w*)\b")
READING = any_of(
    rf"\b(?:{TEXTS}|manual|guide|notes|report|FAQ|brochure|(?:data)?sheet|extracts?|snippets?|search|retrieved)\b",
    rf"{_KOREAN_TEXTS}|매뉴얼|약관|규정집|도움말|발췌|검색|지식|\b글",
)
# Questions, lead-ins, headings, and remarks on where the answer came from.
NO_STATEMENT = any_of(
    r"[:?？]\W*$|^here(?:['’]s| is| are)\b[^:]*$|다음과 같습니다\W*$|^\W*word count\b",
    rf"\b(?:can be found in|(?:is|are) based on|refer to) (?:the )?(?:\w+ )?{TEXTS}\b[^,]{{0,25}}$",
)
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
    return bool(DECLINES.search(clause))
