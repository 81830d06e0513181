"""An audit of a run's judges, and how it reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import RenderableType
from rich.text import Text

from ragvet.calibration.audit import MAX_ERROR, Bias, Trust
from ragvet.calibration.calibrator import FEWEST_LABELS
from ragvet.report.screen import Printable, grid, safe, with_interval
from ragvet.stats.estimates import Estimate

BIASES = {
    "position": ("favours the answer shown first", "favours the answer shown second"),
    "length": ("favours longer answers", "favours shorter answers"),
    "self": ("favours its own family's answers", "is harsher on its own family's answers"),
}
UNITS = {"position": "points above an even split", "length": "points for twice the length", "self": "points"}


@dataclass(frozen=True)
class JudgeAudit:
    """`biases` has "position", and "length/faithful", "self/faithful" and so on, where each could be measured."""

    judge: str
    agreement: dict[str, dict[str, Estimate]]
    curves: dict[str, list[tuple[float, Estimate]]]
    biases: dict[str, Bias]
    verdict: str

    @classmethod
    def of(
        cls,
        judge: str,
        agreement: dict[str, dict[str, Estimate]],
        curves: dict[str, list[tuple[float, Estimate]]],
        biases: dict[str, Bias],
    ) -> "JudgeAudit":
        said = [f"{name}: {standing_of(found['kappa'])}" for name, found in agreement.items()]
        leanings = {BIASES[n.partition("/")[0]][(b.effect.value or 0) < 0] for n, b in biases.items() if b.found}
        verdict = "; ".join(said) or "No labels yet, so nothing is known. Draw some with `ragvet labels next`"
        return cls(
            judge, agreement, curves, biases, f"{verdict}." + "".join(f" It {leaning}." for leaning in sorted(leanings))
        )


@dataclass(frozen=True, repr=False)
class Audit(Printable):
    """`hand_picked` names the verdicts whose labels were not drawn at random, and so may not be typical."""

    run: str
    judges: list[JudgeAudit]
    hand_picked: list[str]
    calibrator: int
    arbitration: dict[str, str]
    trust: dict[str, Trust]
    drifted: list[str]
    labellers: dict[str, dict[str, Estimate]]

    def sections(self) -> Iterator[RenderableType]:
        for judge in self.judges:
            yield from _judge_sections(judge)
        yield from self.findings()

    def findings(self) -> Iterator[str]:
        for name, trust in self.trust.items():
            if trust.threshold is None:
                yield f"{name}: no threshold keeps errors under {MAX_ERROR:.0%}, on {trust.labels} uniform labels."
            else:
                yield (
                    f"{name}: verdicts at least {trust.threshold:.0%} confident ({trust.accepted:.0%} of cases) are "
                    f"wrong at most {trust.error_bound:.1%} of the time, and need no review."
                )
        for name, found in self.labellers.items():
            yield f"{name}: labellers agree with each other at kappa {with_interval(found['kappa'])}."
        if self.arbitration:
            yield "The panel decides by: " + ", ".join(f"{how} ({name})" for name, how in self.arbitration.items())
        if self.calibrator:
            yield f"Calibrator version {self.calibrator} applies. Agreement above is before it."
        if self.drifted:
            yield f"Drift: recent labels fit the judge differently on {', '.join(self.drifted)}. Draw more."
        if self.hand_picked:
            yield f"The labels on {', '.join(self.hand_picked)} were hand-picked, and may not be typical."


def standing_of(kappa: Estimate) -> str:
    if kappa.scored < FEWEST_LABELS or kappa.low is None or kappa.high is None or kappa.value is None:
        return "too few labels, or too few failures, to say"
    if kappa.low >= 0.6:
        return "trust it case by case"
    if kappa.low >= 0.2:
        return "good for rates and ranking; check single cases"
    return "do not trust it" if kappa.high < 0.4 else "not shown to be useful yet; add labels"


def _judge_sections(judge: JudgeAudit) -> Iterator[RenderableType]:
    yield Text.assemble(safe(judge.judge, "bold"), f"  {judge.verdict}")
    if judge.agreement:
        table = grid("", "Labels", "Precision", "Recall", "Kappa", "Calibration error", right=(1,))
        for name, found in judge.agreement.items():
            shown = (with_interval(found[key]) for key in ("precision", "recall", "kappa", "calibration_error"))
            table.add_row(name, f"{found['kappa'].scored:,}", *shown)
        yield table
    table = grid("", "", "")
    for name, bias in judge.biases.items():
        effect = f"{with_interval(bias.effect, '+.0f', 100)} {UNITS[name.partition('/')[0]]}"
        table.add_row(f"{name} bias", effect, Text("found", "red") if bias.found else "not found")
    if "position" not in judge.biases and judge.judge != "local":
        table.add_row("position bias", "not measured until `ragvet compare --pairwise` has run", "")
    yield from (table, "")
