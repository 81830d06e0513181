"""An answer as numbered sentences, each with the passages that it cites."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragvet.cases.case import Passage
from ragvet.cases.sentences import sentence_spans

_NOUN = r"(?:passages?|sources?|documents?|docs?|contexts?|chunks?|refs?|출처|문서|자료|문단|단락|참고)"
_NUMBERS = r"\d{1,3}(?:\s*(?:,\s*and|[-–~,;&]|and)\s*\d{1,3})*"
_MARK = re.compile(
    rf"""`[^`\n]*`                                              # code, where [1] is an index
    | [\[【]\^?(?P<bracket>[^\[\]【】\n]{{1,300}})[\]】](?P<link>\([^()\s]*\))?
    | \((?P<paren>{_NOUN}[^()\n]{{1,200}})\)
    | \b(?:according\ to|(?:as\ )?(?:stated|mentioned|noted|described)\ in|based\ on|per)
      \ (?P<prose>(?:passages?|sources?|documents?)\ {_NUMBERS})\b,?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NAMED = re.compile(rf"{_NOUN}(?:\s*[:#]\s*|\s+|(?=\d))", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*(?:,\s*and\b|[,;&]|\s+and\b)\s*")
_RANGE = re.compile(r"(\d{1,2})\s*[-–~]\s*(\d{1,2})")
_POSITION = re.compile(r"[1-9]\d{0,2}")
_LOOKS_LIKE_ID = re.compile(r"(?=.*[\d_#-])[^\W\d][\w#./:-]+")


@dataclass(frozen=True)
class Sentence:
    """`text` is `answer[start:end]` with its citations blanked, so offsets within it hold in the answer.

    Each citation is the set of passages that it names, by index; it is empty if there is no such passage.
    """

    start: int
    end: int
    text: str
    citations: tuple[tuple[int, ...], ...]


def has_citation(answer: str, passages: Sequence[Passage]) -> bool:
    return bool(_marks(answer, _by_id(passages))) and any(one.citations for one in read_answer(answer, passages))


def read_answer(answer: str, passages: Sequence[Passage]) -> tuple[Sentence, ...]:
    by_id = _by_id(passages)
    marks = _marks(answer, by_id)
    # Numbers are positions in the list of passages, unless they fit the passages' ids better.
    numbers = {target for _, targets in marks for target in targets if _POSITION.fullmatch(target)}
    by_position = {str(index + 1): [index] for index in range(len(passages))}
    as_ids = len(numbers & by_id.keys()) >= len(numbers & by_position.keys())
    lookup = by_position | by_id if as_ids else by_id | by_position

    characters = list(answer)
    for mark, _ in marks:
        characters[mark.start() : mark.end()] = " " * len(mark[0])
    blanked = "".join(characters)

    spans = sentence_spans(blanked)
    starts = [span.start for span in spans]
    cited: list[dict[str, tuple[int, ...]]] = [{} for _ in spans]
    for mark, targets in marks if spans else ():
        # A footnote mark that was copied with a passage's text is no attempt to cite.
        if lookup.keys().isdisjoint(targets) and any(mark[0] in (passage.text or "") for passage in passages):
            continue
        index = max(bisect_right(starts, mark.start()) - 1, 0)
        opens_line = not answer[answer.rfind("\n", 0, mark.start()) + 1 : mark.start()].strip(" -*")
        leads = index + 1 < len(spans) and not answer[mark.end() : starts[index + 1]].strip(" ,:")
        if leads and mark.start() >= spans[index].end and (mark["prose"] or opens_line):
            index += 1
        cited[index].update({target: tuple(lookup.get(target, ())) for target in targets})
    return tuple(
        Sentence(start, end, blanked[start:end], tuple(found.values()))
        for (start, end), found in zip(spans, cited, strict=True)
    )


def _by_id(passages: Sequence[Passage]) -> dict[str, list[int]]:
    by_id: dict[str, list[int]] = {}
    for index, passage in enumerate(passages):
        for name in {passage.id, passage.doc_id}:
            if name is not None:
                by_id.setdefault(name.casefold(), []).append(index)
    return by_id


def _marks(answer: str, ids: dict[str, list[int]]) -> list[tuple[re.Match[str], list[str]]]:
    return [(mark, targets) for mark in _MARK.finditer(answer) if (targets := list(_targets(mark, ids)))]


def _targets(mark: re.Match[str], ids: dict[str, list[int]]) -> Iterator[str]:
    """The ids or numbers that a mark names; none if it is ordinary text in brackets."""
    inside = (mark["bracket"] or mark["paren"] or mark["prose"] or "").strip().casefold()
    for part in [inside] if inside in ids else _SEPARATOR.split(inside):
        name = part if part in ids else _NAMED.sub("", part, count=1)
        if name in ids or _POSITION.fullmatch(name):
            yield name
        elif span := _RANGE.fullmatch(name):
            yield from map(str, range(int(span[1]), int(span[2]) + 1))
        elif ids and mark["bracket"] and not mark["link"] and _LOOKS_LIKE_ID.fullmatch(name):
            yield name
