"""From a user's file or frame to checked cases."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from ragvet.cases import cells
from ragvet.cases.case import Case, Passage, default_id
from ragvet.cases.columns import Columns
from ragvet.cases.spool import Spool
from ragvet.cases.tables import Table, read_table
from ragvet.errors import InputError

_READERS: dict[str, Callable[[Any], Any]] = {
    "id": cells.identifier,
    "question": cells.text,
    "history": cells.turns,
    "rewritten_query": cells.text,
    "contexts": cells.passages,
    "context_ids": cells.identifiers,
    "extra_context": cells.extra_context,
    "answer": cells.text,
    "model": cells.text,
    "error": cells.error,
    "latency_ms": cells.number,
    "thumbs": cells.thumbs,
    "reference": cells.reference,
    "relevant_ids": cells.grades,
    "evidence": cells.texts,
    "answerable": cells.flag,
    "must_pass": cells.flag,
    "tags": cells.identifiers,
    "group": cells.identifier,
}
# In these, "None" or "N/A" may be what was really said.
_FREE_TEXT = {"question", "answer"}


def read_cases(source: object, renames: Mapping[str, str]) -> tuple[Spool, list[str]]:
    """Every case in the source, and notes on anything in it that was not used."""
    columns = Columns(renames)
    table = read_table(source, columns.knows)
    if not (cases := Spool(_cases_in(table, columns))):
        raise InputError(f"{table.name} holds no cases. Each row needs at least a question.")
    return cases, table.notes + columns.notes(table.name)


def _cases_in(table: Table, columns: Columns) -> Iterator[Case]:
    row_of_id: dict[str, int] = {}
    repeats: Counter[str] = Counter()
    for number, row in table.filled_rows():
        place = f"{table.name}, row {number}"
        fields = read_row(row, columns, place)
        if "id" not in fields:
            content = default_id(fields["question"], fields.get("history", ()))
            repeats[content] += 1
            fields["id"] = content if repeats[content] == 1 else f"{content}-{repeats[content]}"
            fields.setdefault("group", content)
        fields.setdefault("group", fields["id"])
        if row_of_id.setdefault(fields["id"], number) != number:
            raise InputError(
                f"{place}, column '{columns.match(tuple(row)).get('id', 'id')}': row {row_of_id[fields['id']]} "
                f"has the id '{fields['id']}' too. Make the ids unique, or rename the column to group."
            )
        yield Case(**fields)


def read_reply(reply: Mapping[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """The wanted fields in a system's reply, which may use any of the names that a file's columns may."""
    columns = Columns({})
    matched = columns.match(tuple(reply))
    row = {field: cells.native(reply[column]) for field, column in matched.items() if field in (*wanted, "context_ids")}
    if not row:
        raise InputError(f"the reply has no answer or contexts, only: {', '.join(map(str, reply))[:200]}")
    fields = read_row(row | {"question": "?"}, columns, "the reply")
    return {field: value for field, value in fields.items() if field in wanted}


def read_row(row: dict[str, Any], columns: Columns, place: str) -> dict[str, Any]:
    """The fields of a case that the row gives."""
    try:
        matched = columns.match(tuple(row))
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error
    if "question" not in matched:
        raise InputError(
            f"{place}: no column holds the question. The columns are: {', '.join(map(str, row))[:300]}. "
            "Name it with --column question=NAME."
        )

    fields: dict[str, Any] = {}
    for field, column in matched.items():
        value = row[column]
        if not (value is None if field in _FREE_TEXT else cells.is_nothing(value)):
            fields[field] = cells.read(_READERS[field], value, place, column)
    if not fields.get("question"):
        raise InputError(f"{place}, column '{matched['question']}': it is empty. Fill it in or delete the row.")

    if ids := fields.pop("context_ids", None):
        passages = fields.get("contexts") or (Passage(),) * len(ids)
        if len(passages) != len(ids):
            raise InputError(
                f"{place}, column '{matched['context_ids']}': {len(ids)} ids for {len(passages)} passages. "
                'Give one id for each passage, and write both as lists: ["first", "second"].'
            )
        fields["contexts"] = tuple(Passage(p.text, name, p.doc_id) for p, name in zip(passages, ids, strict=True))
    elif ids is not None:
        fields.setdefault("contexts", ())

    rest = {str(name): value for name, value in row.items() if name not in matched.values() and value is not None}
    fields["metadata"] = to_jsonable_python(rest, fallback=str, bytes_mode="base64", inf_nan_mode="null")
    return fields
