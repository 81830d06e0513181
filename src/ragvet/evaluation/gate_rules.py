"""The gate's decision: a pure function from paired measurements to a verdict with reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragvet.evaluation.pairing import Measured
from ragvet.report.gate import GateCheck, Verdict
from ragvet.scores import direction
from ragvet.settings import GateSettings
from ragvet.stats.paired import Paired

RISK = 0.05
MUST_PASS = "must pass"
REQUIRED = ("retrieved", "faithful", "complete", "not_unfaithful")
# The few rates that must be proven get most of the risk of a false failure, and the many others share the rest.
_REQUIRED_SHARE = 0.8


@dataclass(frozen=True)
class Evidence:
    """`levels` are the candidate's own values. `must_pass` maps each such case to its cause, or None if unjudged.

    `lacks` describes whatever the candidate was spared.
    """

    measured: Mapping[str, Measured]
    levels: Mapping[str, float | None]
    must_pass: Mapping[str, str | None]
    unjudged: float
    lacks: Sequence[str]


def decide(evidence: Evidence, rules: GateSettings) -> tuple[Verdict, list[GateCheck]]:
    required = [name for name in evidence.measured if name in REQUIRED]
    checks = []
    for name, measured in evidence.measured.items():
        peers = len(required) if name in required else len(evidence.measured) - len(required)
        risk = RISK * (_REQUIRED_SHARE if name in required else 1 - _REQUIRED_SHARE) / peers
        checks.append(_check_metric(name, measured, rules, risk))
    checks += [_check_floor(name, floor, evidence.levels.get(name), rules) for name, floor in rules.floors.items()]
    for case_id, cause in evidence.must_pass.items():
        outcome: Verdict = "evaluator_down" if cause is None else "pass" if cause == "pass" else "fail"
        checks.append(
            GateCheck(f"{MUST_PASS} {case_id}", outcome, f"The must-pass case {case_id} is {cause or 'not judged'}.")
        )
    checks += _check_coverage(evidence, rules, required)
    outcomes = {check.outcome for check in checks}
    order: Sequence[Verdict] = ("fail", "evaluator_down", "inconclusive")
    return next((verdict for verdict in order if verdict in outcomes), "pass"), checks


def _check_metric(name: str, measured: Measured, rules: GateSettings, risk: float) -> GateCheck:
    sign = direction(name, rules.lower_is_better)
    change, cautious = (Paired(sign * paired.changes, paired.groups) for paired in (measured.change, measured.cautious))
    margin, bound = rules.margins.get(name, rules.margin), cautious.lower_bound(RISK)
    moved = f"{name} went from {measured.baseline:.3f} to {measured.candidate:.3f}"
    if bound > -margin:
        return GateCheck(name, "pass", f"{moved}: no worse by {margin:g} or more.")
    if change.lower_bound(RISK) <= -margin and change.chance_of_fall() < risk:
        return GateCheck(name, "fail", f"{moved}: significantly worse, and not shown to be within {margin:g}.")
    if name not in REQUIRED:
        return GateCheck(name, "pass", f"{moved}: not significantly worse.")
    needed = cautious.cases_to_settle(margin)
    settle = f"About {needed:,} cases would settle {margin:g}." if needed else "More cases would likely fail it."
    message = f"{moved}: these {len(cautious.changes):,} cases can decide a margin of {-bound:.3f}. {settle}"
    return GateCheck(name, "inconclusive", message, decidable_margin=-bound, cases_needed=needed)


def _check_floor(name: str, floor: float, level: float | None, rules: GateSettings) -> GateCheck:
    if level is None:
        return GateCheck(f"floor {name}", "inconclusive", f"{name} has a floor of {floor:g}, and no score.")
    holds = direction(name, rules.lower_is_better) * (level - floor) >= 0
    return GateCheck(
        f"floor {name}", "pass" if holds else "fail", f"{name} is {level:.3f}, against a limit of {floor:g}."
    )


def _check_coverage(evidence: Evidence, rules: GateSettings, required: list[str]) -> list[GateCheck]:
    checks = []
    if 1 - evidence.unjudged < rules.min_judged:
        message = f"Only {1 - evidence.unjudged:.0%} of cases have verdicts in both runs. Repeat their eval commands."
        checks.append(GateCheck("judged", "evaluator_down", message))
    elif not required:
        checks.append(GateCheck("inputs", "inconclusive", "None of retrieved, faithful and complete can be measured."))
    return checks + [
        GateCheck("scope", "inconclusive", f"The candidate lacks {what}, so it cannot pass.") for what in evidence.lacks
    ]
