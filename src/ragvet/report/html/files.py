"""Reports as single files, with no script and nothing to fetch."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from markupsafe import Markup

from ragvet.cases.files import write_bytes
from ragvet.cases.words import is_korean
from ragvet.errors import InputError
from ragvet.report.case import CaseReport
from ragvet.report.comparison import Comparison
from ragvet.report.files import HTML, check_destination
from ragvet.report.html.environment import STATIC, environment
from ragvet.report.summary import Summary

MOST_CASES = 300
_MOST_BYTES = 8_000_000


def write_run_report(summary: Summary, cases: Iterable[CaseReport], path: Path, language: str | None) -> None:
    shown = list(cases)
    _write("run_report.html", shown, _language(language, shown), path, summary=summary)


def write_comparison_report(
    comparison: Comparison, pairs: Iterable[tuple[CaseReport, CaseReport]], path: Path, language: str | None
) -> None:
    shown = list(pairs)
    _write("comparison_report.html", shown, _language(language, [new for _, new in shown]), path, comparison=comparison)


def _language(chosen: str | None, cases: Sequence[CaseReport]) -> str:
    if chosen not in (None, "en", "ko"):
        raise InputError(f"The language is en or ko, not '{chosen}'.")
    return chosen or ("ko" if 2 * sum(is_korean(one.case.question) for one in cases) > len(cases) else "en")


def _write(template: str, shown: Sequence[object], language: str, path: Path, **values: object) -> None:
    """Cases are dropped from the end until the file is small enough to send."""
    check_destination(path, formats=HTML)
    style = (STATIC / "app.css").read_text("utf-8")
    values |= {"style": Markup(style), "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()}
    while (
        len(page := environment(language).get_template(template).render(values, shown=shown).encode()) > _MOST_BYTES
        and shown
    ):
        shown = shown[: int(0.9 * len(shown) * _MOST_BYTES / len(page))]
    write_bytes(path, page)
