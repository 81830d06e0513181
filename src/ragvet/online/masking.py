"""Masking personal details in traffic, before it is stored and so before any judge reads it."""

import re
from functools import partial
from typing import Any

from ragvet.hashing import short_hash
from ragvet.settings import LiveSettings

_EMAIL = re.compile(
    r"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{1,256}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})*\.[A-Za-z]{2,24}"
)
# One quick scan finds the runs of digits, and only those meet the slower patterns.
_DIGITS = re.compile(r"[+(\d][\d ().\xa0‐-―－-]{6,}\d")
_GAP = r"(?:[ \xa0]?[.‐-―－-][ \xa0]?|[ \xa0]{1,2})"
_WIDE = str.maketrans("０１２３４５６７８９", "0123456789")
_NUMBERS = {
    "resident": rf"\d\d(?:0[1-9]|1[0-2])[0-3]\d{_GAP}?[1-8]\d{{6}}|\d{{3}}-\d\d-\d{{4}}",
    "card": rf"[2-6]\d{{3}}(?:(?:{_GAP}\d{{4}}){{3}}|{_GAP}\d{{6}}{_GAP}\d{{5}}|\d{{11,12}})",
    "phone": rf"\+\d(?:{_GAP}?\(?\d\)?){{7,14}}|\(?0\d{{1,3}}\)?{_GAP}?\d{{3,4}}{_GAP}?\d{{4}}"
    rf"|(?:1-)?(?:\([2-9]\d\d\) ?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}}",
}


class Masker:
    def __init__(self, settings: LiveSettings) -> None:
        self._texts = settings.patterns
        self._emails = "email" in settings.mask
        chosen = [f"(?P<{name}>{pattern})" for name, pattern in _NUMBERS.items() if name in settings.mask]
        self._numbers = re.compile(rf"(?<!\d)(?:{'|'.join(chosen)})(?!\d)") if chosen else None

    def __call__(self, value: Any, salt: str) -> Any:
        """The value with every text in it masked, as in "[phone 37]".

        With one salt, the same detail gets the same number, so a judge still sees an answer that changes a hotline.
        """
        if isinstance(value, str):
            return self._mask(value, salt)
        if isinstance(value, int) and value > 10**14:  # Long enough for a card, and too long for a time.
            return value if (masked := self._mask(str(value), salt)).isdigit() else masked
        if isinstance(value, dict):
            return {self(name, salt): self(item, salt) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self(item, salt) for item in value)
        return value

    def _mask(self, text: str, salt: str) -> str:
        def tag(kind: str, found: re.Match[str]) -> str:
            return f"[{kind} {10 + short_hash(salt + ''.join(filter(str.isalnum, found[0].lower()))) % 90}]"

        for name, pattern in self._texts.items():
            text = pattern.sub(partial(tag, name), text)
        if self._emails and "@" in text:
            text = _EMAIL.sub(partial(tag, "email"), text)
        if numbers := self._numbers:

            def mask_run(run: re.Match[str]) -> str:
                masked, count = numbers.subn(lambda found: tag(str(found.lastgroup), found), run[0].translate(_WIDE))
                return masked if count else run[0]

            text = _DIGITS.sub(mask_run, text)
        return text
