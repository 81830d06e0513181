"""The gate's verdict: on screen, as Markdown for a pull request, and as JUnit XML."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal
from xml.etree import ElementTree

from rich.console import RenderableType
from rich.text import Text

from ragvet.report.case import CaseReport
from ragvet.report.comparison import Comparison, cells
from ragvet.report.screen import Printable, as_text, safe
from ragvet.report.text import printable

Verdict = Literal["pass", "fail", "inconclusive", "evaluator_down"]
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3, "evaluator_down": 4}
_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow", "evaluator_down": "bold red"}
_JUNIT = {"fail": "failure", "evaluator_down": "error", "inconclusive": "skipped"}
_MOST_REASONS = 20


@dataclass(frozen=True)
class GateCheck:
    name: str
    outcome: Verdict
    message: str
    decidable_margin: float | None = None
    cases_needed: int | None = None


@dataclass(frozen=True, repr=False)
class Gate(Printable):
    """`points` says whose points the margins are in. `examples` are the first newly broken cases."""

    verdict: Verdict
    reasons: list[str]
    points: str
    checks: list[GateCheck]
    comparison: Comparison
    examples: list[CaseReport]

    def to_dict(self) -> dict[str, Any]:
        verdict = {"verdict": self.verdict, "reasons": self.reasons, "points": self.points}
        return verdict | {"checks": list(map(asdict, self.checks)), "comparison": self.comparison.to_dict()}

    def sections(self) -> Iterator[RenderableType]:
        yield self.comparison
        yield from (part for example in self.examples for part in ("", example.brief()))
        yield from ("", Text(f"Gate: {self.verdict}", _STYLES[self.verdict]))
        yield from (safe(f"  {reason}") for reason in self.reasons[:_MOST_REASONS])
        yield Text(f"  The verdicts behind these figures are {self.points}.", "dim")

    def to_markdown(self) -> str:
        comparison = self.comparison
        lines = [f"## ragvet gate: {self.verdict}", ""]
        lines += [
            f"{_bold(comparison.baseline)} against {_bold(comparison.candidate)}, {comparison.cases:,} cases.",
            "",
        ]
        lines += [f"- {_inert(line)}" for line in (*self.reasons[:_MOST_REASONS], *comparison.findings())]
        lines.append(f"- The verdicts behind these figures are {self.points}.")
        for title, changes in comparison.tables.items():
            lines += ["", f"| {title} | Baseline | Candidate | Change (95%) | Cases |", "|---|--:|--:|---|--:|"]
            lines += [f"| {_inert(name)} | {' | '.join(cells(change))} |" for name, change in changes.items()]
        for example in self.examples:
            lines += ["", *(f"    {line}" for line in as_text(example.brief()).splitlines())]
        return "\n".join(lines) + "\n"

    def to_junit(self) -> str:
        tags = [_JUNIT.get(check.outcome) for check in self.checks]
        counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
        attributes = {"name": "ragvet gate", "tests": str(len(tags)), "time": "0"}
        attributes |= {total: str(tags.count(tag)) for total, tag in counts.items()}
        root = ElementTree.Element("testsuites", attributes)
        suite = ElementTree.SubElement(root, "testsuite", attributes)
        examples = "\n".join(as_text(example.brief()) for example in self.examples)
        for check, tag in zip(self.checks, tags, strict=True):
            case = ElementTree.SubElement(
                suite, "testcase", name=printable(check.name), classname="ragvet.gate", time="0"
            )
            if tag:
                ElementTree.SubElement(case, tag, message=printable(check.message)).text = examples
        return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _inert(text: str) -> str:
    """Text that cannot become markup, a link or a mention."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&#$]", r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"(?<=@)(?=[^\W\d])|(?<=:)(?=//)|(?<=www)(?=\.)", "\u200b", escaped)


def _bold(text: str) -> str:
    return f"**{_inert(text)}**"
