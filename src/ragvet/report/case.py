"""One case on screen, with the text that the passages do not support marked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Group, RenderableType
from rich.text import Text

from ragvet.cases.case import Case
from ragvet.diagnosis.tree import Cause
from ragvet.generation.metrics import COMPLETE
from ragvet.judges.findings import Claim, Findings, Verdict
from ragvet.judges.points import key_points
from ragvet.report.screen import Printable, grid, safe

_BRIEF = 240


@dataclass(frozen=True, repr=False)
class CaseReport(Printable):
    """`row` is its row in `Run.cases`. `votes` has each judge's own probabilities, and `by_judge` its findings."""

    case: Case
    findings: Findings
    row: dict[str, Any]
    votes: dict[str, dict[str, float | None]]
    by_judge: dict[str, Findings]

    @property
    def claims(self) -> list[tuple[Claim, Verdict]]:
        grounding = self.findings.grounding
        return list(zip(grounding.claims, grounding.verdicts, strict=True)) if grounding else []

    @property
    def points(self) -> list[tuple[str, float]]:
        """Each key point, and the credit that the answer earned for it."""
        written = self.findings.sources.points if self.findings.sources else ()
        texts = key_points(self.case) or [point.text for point in written]
        return list(zip(texts, self.findings.coverage.credits, strict=True)) if self.findings.coverage else []

    def answer_parts(self, wanted: Callable[[Verdict], bool] = bool) -> list[tuple[str, int | None]]:
        """The answer in pieces, each with the index of the claim that it makes. A failing claim wins an overlap."""
        answer, chosen = self.case.answer or "", list[tuple[int, int, int]]()
        for index, (claim, verdict) in sorted(enumerate(self.claims), key=lambda pair: pair[1][1] == "supported"):
            if wanted(verdict) and all(claim.end <= start or end <= claim.start for start, end, _ in chosen):
                chosen.append((claim.start, claim.end, index))
        parts, done = list[tuple[str, int | None]](), 0
        for start, end, index in sorted(chosen):
            parts += [(answer[done:start], None), (answer[start:end], index)]
            done = end
        return [*parts, (answer[done:], None)]

    def to_dict(self) -> dict[str, Any]:
        """The document that `show --case --json` prints."""
        claims = [
            claim.model_dump(exclude={"checks"}) | {"verdict": verdict, "passages": sorted(claim.passages)}
            for claim, verdict in self.claims
        ]
        points = [{"text": text, "credit": credit} for text, credit in self.points]
        details: dict[str, Any] = to_jsonable_python(
            {"case": self.case, "claims": claims, "key_points": points, "findings": self.findings, "votes": self.votes}
        )
        return self.row | details

    def brief(self) -> Group:
        table = grid("", "")
        table.add_row("  Q", _clip(safe(self.case.question), 0))
        if self.case.answer or self.case.error:
            answer = _marked(self)
            table.add_row("  A", _clip(answer, answer.plain.find("[[")))
        missed = [text for text, credit in self.points if credit < COMPLETE]
        if missed and self.row["cause"] in ("incomplete", "incorrect", "retrieval_miss"):
            table.add_row("  !", _clip(safe(f"Expected: {missed[0]}", "yellow"), 0))
        if self.row["cause_evidence"]:
            table.add_row("  !", _clip(safe(self.row["cause_evidence"], "yellow"), 0))
        return Group(_heading(self), table)

    def sections(self) -> Iterator[RenderableType]:
        return _in_full(self)


def standing_of(credit: float) -> str:
    return "given" if credit >= COMPLETE else "partly" if credit > 0.3 else "missed"


def _heading(report: CaseReport) -> Text:
    cause = str(Cause(report.row["cause"], report.row["cause_detail"]))
    return Text.assemble(safe(report.case.id, "bold"), "  ", (cause, "green" if cause == "pass" else "red"))


def _marked(report: CaseReport) -> Text:
    """The marks are characters as well as colour, so that they survive a pipe."""
    if report.case.error:
        return safe(f"(error) {report.case.error}", "red")
    parts = report.answer_parts(lambda verdict: verdict != "supported")
    return Text.assemble(*(safe(text) if claim is None else safe(f"[[{text}]]", "red") for text, claim in parts))


def _clip(text: Text, around: int) -> Text:
    start = max(min(around - 40, len(text) - _BRIEF), 0)
    clipped = Text("…" if start else "") + text[start : start + _BRIEF] + ("…" if len(text) > start + _BRIEF else "")
    clipped.plain = clipped.plain.replace("\n", " ")
    return clipped


def _in_full(report: CaseReport) -> Iterator[RenderableType]:
    case, row = report.case, report.row
    table = grid("", "")
    for turn in case.history:
        table.add_row(safe(turn.role, "dim"), safe(turn.content, "dim"))
    table.add_row("Question", safe(case.question))
    table.add_row("Answer", _marked(report))
    if case.reference:
        table.add_row("Reference", safe(case.reference))
    names = [name for name in row if row.get(f"{name}_status") == "scored"]
    scored = [f"{name} {row[name]:.2f}" for name in names if "@" not in name or len(names) < 20]
    table.add_row("Scores", safe(", ".join(scored)))
    if row["cause_evidence"]:
        table.add_row("Why", safe(row["cause_evidence"], "yellow"))
    for judge, vote in report.votes.items() if len(report.votes) > 1 else ():
        table.add_row(
            safe(judge), ", ".join(f"{name} {p:.2f}" for name, p in vote.items() if p is not None) or "no vote"
        )
    for reason in report.findings.criteria.reasons if report.findings.criteria else ():
        table.add_row("Criterion", safe(reason))
    for kind, reason in report.findings.failures.items():
        table.add_row("Judge failed", safe(f"{kind}: {reason}", "red"))
    yield from (_heading(report), table)

    if report.claims:
        table = grid("Claims", "")
        for claim, verdict in report.claims:
            text = safe(claim.text)
            if verdict == "supported":
                text.append(
                    f"  ({', '.join(f'passage {i + 1}' for i in sorted(claim.passages)) or 'extra context'})",
                    "dim",
                )
            elif (check := claim.decisive) and check.evidence:
                text += safe(f"\nEvidence: {check.evidence}", "dim")
            table.add_row(Text(verdict, "green" if verdict == "supported" else "red"), text)
        yield from ("", table)
    if report.points:
        table = grid("Key points", "")
        for point, credit in report.points:
            table.add_row(standing_of(credit), safe(point))
        yield from ("", table)
    if case.contexts:
        table = grid("Passages", "", "")
        relevant = report.findings.sources.relevant if report.findings.sources else None
        for index, passage in enumerate(case.contexts):
            bearing = "" if relevant is None else "relevant" if relevant[index] else "irrelevant"
            table.add_row(safe(f"{index + 1} {passage.id or passage.doc_id or ''}"), bearing, safe(passage.text or ""))
        yield from ("", table)
