"""Numbers in English and Korean text, each with the other values that it may be written as."""

import re
import unicodedata

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_MONTHS = "january february march april may june july august september october november december"
_SPELLED = (
    {word: value for value, word in enumerate(_UNITS.split())}
    | {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
    | {"dozen": 12}
)
_KOREAN_COUNTS = {
    "한": 1,
    "두": 2,
    "세": 3,
    "네": 4,
    "다섯": 5,
    "여섯": 6,
    "일곱": 7,
    "여덟": 8,
    "아홉": 9,
    "열": 10,
}
_KOREAN_DAYS = {"이틀": 2, "사흘": 3, "나흘": 4, "닷새": 5, "엿새": 6, "일주일": 7, "열흘": 10, "보름": 15}
# Words that can stand for a number, but too often do not for a claim to be held to them.
_LOOSE = (
    {word: index + 1 for index, word in enumerate(_ORDINALS.split())}
    | {word: index + 1 for index, word in enumerate(_MONTHS.split())}
    | {"a": 1, "an": 1, "one": 1, "once": 1, "single": 1, "twice": 2, "both": 2, "couple": 2, "half": 0.5}
    | {"noon": 12, "midnight": 12, "fortnight": 14, "하루": 1, "정오": 12, "자정": 12, "절반": 0.5, "반값": 0.5}
)
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_KOREAN_SCALES = {"십": 10, "백": 1e2, "천": 1e3, "만": 1e4, "억": 1e8, "조": 1e12}
_CONVERSIONS = {
    r"weeks?\b|주": (7,),
    r"months?\b|개월|달": (30,),
    r"years?\b|년": (12, 365),
    r"days?\b|일": (24,),
    r"hours?\b|시간|minutes?\b|분": (60,),
    r"k[gm]\b|kilo|킬로|lit(?:er|re)|[gt]b\b": (1000,),
    r"%|percent|퍼센트": (0.01,),
}
_DIGITS = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,30}(?:\.\d+)?"
_NUMBER = re.compile(
    rf"""(?P<korean>(?:(?:{_DIGITS})\ ?[십백천만억조]+\ ?)+(?:(?:{_DIGITS})(?=\ ?[원명개]))?|\b[십백천만]+(?=\ ?원))
    | (?P<digits>{_DIGITS})(?::(?P<minutes>\d\d?))?
    | \b(?P<spelled>(?:{"|".join(_TENS.split())})[-\ ](?:{"|".join(_UNITS.split()[1:10])})|{"|".join(_SPELLED)})\b
    | \b(?P<count>{"|".join(_KOREAN_COUNTS)})\ ?(?=[개명번달주장권살]|시간|가지|차례|(?<=\ )[분대잔곳배])
    | (?P<days>{"|".join(_KOREAN_DAYS)})
    | \b(?P<loose>{"|".join(_LOOSE)})(?![a-z])""",
    re.VERBOSE,
)
_SCALE = re.compile(rf"\s?({'|'.join(_SCALES)})\b")
_DEGREES = re.compile(r"\s?(?:°|degrees)\s?([cf])(?:\b|elsius|ahrenheit)")
_PER = re.compile(r"1(?:[년분회인]|시간|개월)(?:에|당)\b")  # "Per year" and the like.
_AFTERNOON = re.compile(r"\s?p\.?m\b")


def quantities(text: str, *, loose: bool = False) -> list[set[float]]:
    """One set for each number: 2 weeks is {2, 14} and 5 pm is {5, 17}. `loose` adds words like "a" and "May"."""
    text = unicodedata.normalize("NFKC", text).casefold()
    found = []
    for match in _NUMBER.finditer(text):
        names_no_amount = match["spelled"] == "one" or match["count"] == "한" or _PER.match(text, match.start())
        if not loose and (match["loose"] or names_no_amount):
            continue
        value, after = _value(match), text[match.end() : match.end() + 20]
        if scale := _SCALE.match(after):
            value *= _SCALES[scale[1]]
        values = {value}
        if _AFTERNOON.match(after) or re.search(r"(?:오후|저녁|밤) ?$", text[: match.start()][-3:]):
            values.add(value % 12 + 12)
        for unit, factors in _CONVERSIONS.items():
            if re.match(rf"[\s-]?(?:{unit})", after):
                values.update(value * factor for factor in factors)
        if degrees := _DEGREES.match(after):
            values.add(round((value - 32) / 1.8 if degrees[1] == "f" else value * 1.8 + 32))
        found.append({round(value, 6) for value in values})
        if match["minutes"] and int(match["minutes"]):
            found.append({float(match["minutes"])})
    return found


def values_in(text: str) -> set[float]:
    """Every value that the text could be said to mention."""
    return {value for values in quantities(text, loose=True) for value in values}


def _value(match: re.Match[str]) -> float:
    if match["digits"]:
        return float(match["digits"].replace(",", ""))
    if match["spelled"]:
        return sum(_SPELLED[word] for word in re.split(r"[- ]", match["spelled"]))
    if not match["korean"]:
        return (_KOREAN_COUNTS | _KOREAN_DAYS | _LOOSE)[match[0].strip()]
    # Korean counts in myriads: 1억 2천5백만 is 1e8 + (2000 + 500) * 1e4.
    total = myriad = digits = 0.0
    for token in re.findall(rf"{_DIGITS}|\S", match["korean"]):
        scale = _KOREAN_SCALES.get(token)
        if scale is None:
            digits = float(token.replace(",", ""))
        elif scale < 1e4:
            myriad, digits = myriad + (digits or 1) * scale, 0
        else:
            total, myriad, digits = total + (myriad + digits or 1) * scale, 0, 0
    return total + myriad + digits
