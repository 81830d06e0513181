"""The templates, set up for one language. Everything that they print is escaped."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ragvet.calibration.calibrator import DIMENSIONS
from ragvet.cases.labels import VERDICTS
from ragvet.cases.sentences import split_sentences
from ragvet.report import audit, summary
from ragvet.report.case import CaseReport, standing_of
from ragvet.report.html.cause_tree import cause_tree
from ragvet.report.html.translation import Translator
from ragvet.report.text import printable

STATIC = Path(__file__).parent / "static"


@cache
def environment(language: str) -> Environment:
    translator = Translator(language)
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Control characters could reorder the text around them.
        finalize=lambda value: printable(value.replace("\r\n", "\n")) if type(value) is str else value,
    )
    templates.globals |= {"_": translator.text, "language": language, "cause_tree": cause_tree, "marked": _marked}
    templates.globals |= {"caveats": summary.caveats, "one_cutoff": summary.one_cutoff, "replace": replace}
    templates.globals |= {"point_standing": standing_of, "judge_standing": audit.standing_of}
    templates.globals |= {"VERDICTS": VERDICTS, "DIMENSIONS": DIMENSIONS, "BIASES": audit.BIASES, "UNITS": audit.UNITS}
    templates.filters |= {"said": translator.sentence, "percent": _percent, "number": _number, "when": _when}
    templates.filters |= {"across": _across}
    return templates


def _percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def _number(value: float | None, form: str = ",") -> str:
    return "–" if value is None else format(value, form).replace("-", "−")


def _across(value: float, reach: float) -> str:
    """Its place on an axis from -reach to reach."""
    return f"{min(max(50 + 50 * value / reach, 0), 100):.1f}%"


def _when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _marked(text: str, report: CaseReport) -> Iterable[tuple[str, bool]]:
    """A passage in pieces, each with whether it is evidence for or against one of the answer's claims."""
    quotes = (check.evidence for claim, _ in report.claims if (check := claim.decisive))
    sentences = {sentence for quote in quotes for sentence in split_sentences(quote)}
    done = 0
    for start, end in sorted((at, at + len(one)) for one in sentences if (at := text.find(one)) >= 0):
        if start >= done:
            yield from ((text[done:start], False), (text[start:end], True))
            done = end
    yield text[done:], False
