"""The interface in Korean. ko.json maps each English text to its translation; {names} in both are filled in."""

import json
import re
from pathlib import Path

_KINDS = ("cause", "status", "bias")


class Translator:
    def __init__(self, language: str) -> None:
        path = Path(__file__).with_name(f"{language}.json")
        self._texts: dict[str, str] = {} if language == "en" else json.loads(path.read_text("utf-8"))
        self._patterns = [
            (re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(english))), translation)
            for english, translation in sorted(self._texts.items(), key=lambda pair: -len(pair[0]))
            if "{" in english
        ]

    def text(self, english: str, /, **values: object) -> str:
        """A text of the templates' own, or one of ragvet's names for a metric, cause or state."""
        # A kind before the name, as in "cause: incomplete", tells apart names that translate differently.
        kind, _, name = english.partition(": ")
        translation = self._texts.get(english, name.replace("_", " ") if kind in _KINDS else english)
        return translation.format(**values) if values else translation

    def sentence(self, english: object) -> str:
        """A sentence that was written elsewhere, perhaps long ago, with its figures filled in. Unknown ones stay."""
        if (written := str(english)) in self._texts or len(written) > 1000:
            return self.text(written)
        for pattern, translation in self._patterns:
            if found := pattern.fullmatch(written):
                return translation.format(**{name: self.sentence(value) for name, value in found.groupdict().items()})
        return written
