"""A passage as statements that can each be read alone, whether it is prose, a table or JSON."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from ragvet.cases.sentences import split_sentences

_RULE = re.compile(r"[\s|:+-]+")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})|_")
_SHORT_VALUE = 80


def statements(passage: str) -> list[str]:
    if passage.lstrip().startswith(("{", "[{")):
        try:
            return list(_from_json("", json.loads(passage)))
        except (ValueError, RecursionError):
            pass  # A chunk cut out of a JSON document is read as text.
    found: list[str] = []
    for is_table, group in groupby(passage.splitlines(), key=lambda line: line.count("|") >= 2):
        lines = list(group)
        found += _from_table(lines) if is_table and len(lines) > 1 else split_sentences("\n".join(lines))
    return found


def _from_table(lines: list[str]) -> Iterator[str]:
    rows = [[cell.strip() for cell in line.strip(" |").split("|")] for line in lines if not _RULE.fullmatch(line)]
    for row in rows[1:] or rows:
        named = len(row) == len(rows[0]) and len(rows) > 1
        cells = [f"{name}: {cell}" for name, cell in zip(rows[0], row, strict=True)] if named else row
        yield from split_sentences(", ".join(cells) + ".")


def _from_json(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        fields = {_CAMEL.sub(" ", key).lower(): item for key, item in value.items()}
        short = {k: v for k, v in fields.items() if not isinstance(v, dict | list | bool | None)}
        short = {k: v for k, v in short.items() if len(str(v)) <= _SHORT_VALUE}
        if short:  # A record's plain fields stay together, since each says what the others are about.
            yield from split_sentences(f"{name} {', '.join(f'{k}: {v}' for k, v in short.items())}.")
        only_flags = all(isinstance(item, bool | None) for item in fields.values())
        for key, item in fields.items():
            if key not in short:
                yield from _from_json(f"{name} {key}" if isinstance(item, bool) and only_flags else key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _from_json(name, item)
    elif isinstance(value, bool):
        yield f"There is {'' if value else 'no '}{name.strip()}."
    elif value is not None:
        yield from split_sentences(f"{name}: {value}")
