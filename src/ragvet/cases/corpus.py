"""A corpus: the chunks as they were indexed, in document order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragvet.cases import cells
from ragvet.cases.case import Case, Passage
from ragvet.cases.columns import by_plain_name, plain_name
from ragvet.cases.tables import read_table
from ragvet.errors import InputError

_NAMES = {
    "id": "id chunkid passageid 아이디 번호 청크id",
    "text": "text content contents pagecontent chunk passage 본문 내용 텍스트",
    "doc_id": "docid documentid source 문서id",
}
_KNOWN = by_plain_name(_NAMES)


@dataclass(frozen=True, slots=True)
class Chunk:
    id: str
    text: str
    doc_id: str | None


def read_corpus(source: object) -> list[Chunk]:
    table = read_table(source, lambda name: plain_name(name) in _KNOWN)
    layouts: dict[tuple[str, ...], list[str | None]] = {}
    chunks = []
    for number, row in table.filled_rows():
        if (names := tuple(row)) not in layouts:
            columns = {plain_name(str(name)): name for name in names}
            layouts[names] = [
                next((columns[n] for n in known.split() if n in columns), None) for known in _NAMES.values()
            ]
            if layouts[names][1] is None:
                raise InputError(
                    f"{table.name}, row {number}: no column holds the text. A corpus has the columns id, text and "
                    f"doc_id; this one has: {', '.join(map(str, names))[:200]}."
                )
        name, text, document = (None if column is None else row[column] for column in layouts[names])
        try:
            doc_id = None if cells.is_nothing(document) else cells.identifier(document)
            chunks.append(
                Chunk(f"row {number}" if name is None else cells.identifier(name), cells.text(text or ""), doc_id)
            )
        except ValueError as error:
            raise InputError(f"{table.name}, row {number}: {error}") from error
    if not any(chunk.text for chunk in chunks):
        raise InputError(f"{table.name} holds no text. Each row needs an id and a text.")
    return chunks


class Catalogue:
    """Finds a passage in the corpus by its id or its text, so that labels can name its chunk or its document."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self._by_id = {chunk.id: chunk for chunk in chunks}
        self._by_text = {chunk.text: chunk for chunk in reversed(chunks)}

    def identify(self, case: Case) -> Case:
        """The case with the ids that its passages lack, if it has labels that need them."""
        if not case.relevant_ids or not case.contexts:
            return case
        return replace(case, contexts=tuple(map(self._identified, case.contexts)))

    def _identified(self, passage: Passage) -> Passage:
        chunk = self._by_id.get(passage.id) if passage.id else self._by_text.get(passage.text or "")
        return Passage(passage.text, chunk.id, passage.doc_id or chunk.doc_id) if chunk else passage
