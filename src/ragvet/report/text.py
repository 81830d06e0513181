"""Keeping users' text from commanding a terminal or breaking an XML file."""

import re

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    return _CONTROL.sub("?", text)
