"""People's labels, and reading them from a sheet."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ragvet.cases import cells
from ragvet.cases.case import Case
from ragvet.cases.columns import by_plain_name, plain_name
from ragvet.cases.tables import read_table
from ragvet.errors import InputError

VERDICTS = ("retrieved", "faithful", "relevant", "complete")
_NAMES = {
    "id": "id caseid 번호 아이디",
    "key": "key",
    "labeller": "labeller labeler reviewer annotator 평가자 검토자",
    "retrieved": "retrieved 검색 검색성공",
    "faithful": "faithful 충실 충실성",
    "relevant": "relevant 관련 관련성",
    "complete": "complete 완전 완전성",
    "reference": "reference 정답",
    "evidence": "evidence 근거",
    "answerable": "answerable 답변가능",
}
_FIELDS = by_plain_name(_NAMES)
_SUPPLIED = {"reference": cells.reference, "evidence": cells.texts, "answerable": cells.flag}
_READERS = dict.fromkeys(("id", "key", "labeller"), cells.identifier) | dict.fromkeys(VERDICTS, cells.flag) | _SUPPLIED
_UNSURE = {"?", "skip", "unsure", "모름", "보류", "해당없음", "해당 없음"}


@dataclass(frozen=True)
class Label:
    """`content` is the hash of what the person saw.

    `supplied` holds a reference, evidence or answerability. Those belong to the `question`, whatever its answer.
    """

    content: str
    labeller: str
    verdicts: dict[str, bool]
    supplied: dict[str, Any] = field(default_factory=dict)
    question: str = ""


def read_labels(source: object, contents: Mapping[str, str], labeller: str) -> tuple[list[tuple[str, Label]], int]:
    """Each label with its case's id, and how many rows were left blank. `contents` maps a run's ids to hashes."""
    table = read_table(source, lambda name: plain_name(name) in _FIELDS)
    ids = {content: case_id for case_id, content in contents.items()}
    labels, blank = [], 0
    for number, row in table.filled_rows():
        place, values = f"{table.name}, row {number}", dict[str, Any]()
        for column, value in row.items():
            name = _FIELDS.get(plain_name(str(column)))
            if name and not cells.is_nothing(value) and str(value).strip().casefold() not in _UNSURE:
                values[name] = cells.read(_READERS[name], value, place, column)
        case_id = values.get("id", "")
        # The key survives what spreadsheets do to ids, and shows that the run still holds what the person saw.
        if key := values.get("key"):
            case_id = case_id if contents.get(case_id) == key else ids.get(key, "")
        if case_id not in contents:
            problem = "this sheet was drawn from another run" if key else f"the run has no case '{values.get('id')}'"
            raise InputError(
                f"{place}, column 'id': {problem}. Name the run that the labels are for; no label was added."
            )
        verdicts = {name: values[name] for name in VERDICTS if name in values}
        supplied = {name: values[name] for name in _SUPPLIED if name in values}
        if verdicts or supplied:
            labels.append((case_id, Label(contents[case_id], values.get("labeller", labeller), verdicts, supplied)))
        else:
            blank += 1
    if not labels:
        raise InputError(f"{table.name} holds no labels. Write yes or no under any of: {', '.join(VERDICTS)}.")
    return labels, blank


def with_supplied(case: Case, label: Label) -> Case:
    """The case with what the label supplies, where it has none of its own."""
    lacking = {name: value for name, value in label.supplied.items() if getattr(case, name) in (None, ())}
    if "evidence" in lacking:
        lacking["evidence"] = tuple(lacking["evidence"])
    return replace(case, **lacking)
