"""The sheet that people label. It leaves out the judge's verdicts, which would sway them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ragvet.cases.case import Case
from ragvet.cases.labels import VERDICTS
from ragvet.cases.words import is_korean
from ragvet.report.files import write_table

_RUBRIC = (
    "Write yes or no, or leave blank. retrieved: the passages hold the answer. faithful: the passages back every "
    "fact in the answer. relevant: it answers what was asked. complete: it leaves out nothing needed."
)
_KOREAN_RUBRIC = (
    "예 또는 아니오로 쓰거나 비워 두세요. retrieved: 문서에 답이 있다. faithful: 답변의 모든 사실이 문서에 근거한다. "
    "relevant: 질문에 맞는 답이다. complete: 필요한 내용이 빠지지 않았다."
)
_WIDTHS = {
    "question": 260,
    "history": 260,
    "passages": 560,
    "answer": 360,
    "expected": 260,
    "reference": 260,
    "rubric": 300,
}


def write_sheet(cases: Sequence[Case], path: Path) -> None:
    rows = [
        {
            "id": case.id,
            "history": "\n".join(f"{turn.role}: {turn.content}" for turn in case.history),
            "question": case.question,
            "passages": "\n\n".join(_passages(case)),
            "answer": case.answer or "",
            "expected": case.reference or "",
            **dict.fromkeys((*VERDICTS, "reference", "labeller")),
            "rubric": _rubric(case),
            "key": case.content_hash,
        }
        for case in cases
    ]
    table = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    unused = [name for name in ("history", "expected") if (table[name] == "").all()]
    write_table(table.drop(*unused, *["reference"] * all(case.reference for case in cases)), path, _WIDTHS)


def _rubric(case: Case) -> str:
    if is_korean(case.question):
        return _KOREAN_RUBRIC + " reference: 가능하면 정답을 적어 주세요." * (not case.reference)
    return _RUBRIC + " reference, if you can: a correct answer." * (not case.reference)


def _passages(case: Case) -> list[str]:
    shown = [f"[{number}] {passage.text or passage.id}" for number, passage in enumerate(case.contexts or (), 1)]
    return [*shown, f"[extra] {case.extra_context}"] if case.extra_context else shown
