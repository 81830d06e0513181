"""Which of a user's columns is which field of a case."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from ragvet.errors import InputError

# Each field's other names: those of Ragas, DeepEval and RAGChecker, plain English ones, and Korean ones.
ALIASES = {
    "id": "case_id query_id question_id qid 번호 아이디 질문id 질문번호",
    "question": "user_input input query questions 질문 질의 문의 사용자질문 질문내용 문의내용",
    "history": "chat_history conversation 대화이력 대화기록 이전대화",
    "rewritten_query": "search_query 재작성질의 재작성질문 검색어",
    "contexts": "retrieved_contexts retrieval_context retrieved_context context passages documents chunks "
    "retrieved_passages retrieved_documents retrieved_docs retrieved_chunks source_documents "
    "문맥 컨텍스트 검색결과 검색문서 검색된문서 검색문맥 참고문서 참조문서 문서 지문",
    "context_ids": "retrieved_context_ids retrieved_ids passage_ids chunk_ids retrieved_chunk_ids retrieved_doc_ids "
    "문서id 검색문서id 문맥id",
    "extra_context": "추가문맥",
    "answer": "response actual_output output generated_answer answers "
    "답변 응답 대답 생성답변 모델답변 챗봇답변 답변내용",
    "model": "모델",
    "error": "오류 에러",
    "latency_ms": "",
    "thumbs": "",
    "reference": "ground_truth ground_truths expected_output gt_answer expected_answer reference_answer gold_answer "
    "정답 모범답안 모범답변 기대답변 참조답변 기준답변",
    "relevant_ids": "reference_context_ids relevant_id relevant_doc_ids relevant_chunk_ids gold_ids gold_doc_ids "
    "gold_chunk_ids 정답문서id 관련문서id",
    "evidence": "reference_contexts 근거 근거문장 정답근거",
    "answerable": "is_answerable 답변가능 답변가능여부",
    "must_pass": "필수",
    "tags": "tag 태그",
    "group": "그룹",
}
# Each is an input that the diagnosis is much poorer without, in any of its forms.
_WANTED = (("contexts",), ("reference",), ("relevant_ids", "evidence"))


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def by_plain_name(aliases: Mapping[str, str]) -> dict[str, str]:
    """Each field, under the plain form of its own name and of each of its others."""
    return {plain_name(name): field for field, names in aliases.items() for name in (field, *names.split())}


_FIELDS = by_plain_name(ALIASES)


class Columns:
    """Matches names whatever their case, spacing or underscores. `renames` maps fields to the user's own names."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        for field, column in renames.items():
            if field not in ALIASES:
                near = get_close_matches(field, ALIASES, 1)
                meant = f"{column}={field}" if column in ALIASES else near and f"{near[0]}={column}"
                hint = f"Did you mean {meant}?" if meant else f"The fields are: {', '.join(ALIASES)}."
                raise InputError(f"--column {field}={column}: a case has no field '{field}'. {hint}")
        self._renames = dict(renames)
        self._fields = _FIELDS | {plain_name(column): field for field, column in renames.items()}
        self._matched: dict[tuple[str, ...], dict[str, str]] = {}

    def knows(self, name: str) -> bool:
        return plain_name(name) in self._fields

    def match(self, names: tuple[str, ...]) -> dict[str, str]:
        """The column that holds each field. Raises ValueError where two columns have an equal claim."""
        if names not in self._matched:
            claims: dict[str, list[str]] = {}
            for name in names:
                if field := self._fields.get(plain_name(str(name))):
                    claims.setdefault(field, []).append(name)
            # Beside `retrieval_context`, DeepEval's `context` is the text that should have been retrieved.
            if {"context", "retrieval_context"} <= set(claims.get("contexts", ())):
                claims["contexts"].remove("context")
                claims.setdefault("evidence", ["context"])
            self._matched[names] = {
                field: column for field, rivals in claims.items() if (column := self._choose(field, rivals))
            }
        return self._matched[names]

    def notes(self, table: str) -> list[str]:
        """Once all rows are matched: the columns that look like a field and were kept as metadata."""
        seen = {str(name) for names in self._matched for name in names}
        for field, column in self._renames.items():
            if plain_name(column) not in map(plain_name, seen):
                raise InputError(
                    f"{table} has no column '{column}' for --column {field}=…. It has: {', '.join(sorted(seen))}."
                )
        used = {column for matched in self._matched.values() for column in matched.values()}
        absent = ALIASES.keys() - {field for matched in self._matched.values() for field in matched}
        notes, unknown = [], []
        for name in sorted(seen - used):
            fields = get_close_matches(name.casefold(), absent, 1, cutoff=0.85)
            if self.knows(name) and self._fields[plain_name(name)] not in self._renames:
                fields = [self._fields[plain_name(name)]]
            notes += [f"Column '{name}' is kept as metadata. To use it: --column {f}={name}" for f in fields]
            unknown += [] if fields else [name]
        lacking = [fields[0] for fields in _WANTED if absent.issuperset(fields)]
        if unknown and lacking:
            notes.append(
                f"Kept as metadata: {', '.join(unknown)[:200]}. If one holds the {' or '.join(lacking)}, "
                f"name it as in --column {lacking[0]}={unknown[0]}"
            )
        return notes

    def _choose(self, field: str, rivals: Sequence[str]) -> str | None:
        wanted = self._renames.get(field, field)
        named = [name for name in rivals if name == wanted] or [
            n for n in rivals if plain_name(n) == plain_name(wanted)
        ]
        best = named if named or field in self._renames else rivals
        if len(best) > 1:
            raise ValueError(
                f"the columns '{best[0]}' and '{best[1]}' could each be the {field}. "
                f"Choose with --column {field}={best[0]}"
            )
        return best[0] if best else None
